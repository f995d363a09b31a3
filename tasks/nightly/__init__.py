"""What retraining a course reads and remembers from night to night, and how the course is doing."""
