"""What the Keras models share. Only `backend`, `gradients`, `trainer` and `training` load TensorFlow on import."""
