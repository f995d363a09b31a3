BEGIN TRANSACTION;
CREATE TABLE dkt_answers (
	sequence INTEGER NOT NULL,
	student TEXT NOT NULL,
	item TEXT,
	skills TEXT NOT NULL,
	correct SMALLINT NOT NULL,
	time BIGINT,
	id TEXT,
	PRIMARY KEY (sequence)
);
INSERT INTO "dkt_answers" VALUES(1,'007','q1','Area~~Ratios',1,1767600000000000,'event-1');
INSERT INTO "dkt_answers" VALUES(2,'bob',NULL,'',0,NULL,NULL);
CREATE TABLE dkt_log (
	format_version INTEGER NOT NULL,
	sequence BIGINT NOT NULL,
	erasures BIGINT NOT NULL,
	PRIMARY KEY (format_version)
);
INSERT INTO "dkt_log" VALUES(1,2,0);
CREATE UNIQUE INDEX dkt_answers_once ON dkt_answers (student, id, coalesce(item, ''));
COMMIT;
