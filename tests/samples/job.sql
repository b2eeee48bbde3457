BEGIN TRANSACTION;
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "facts" VALUES('job','{"questions": ["What colour?"], "choices": [], "method": "direct", "detail": null, "created": "2027-01-04T17:26:09.880+00:00", "format": 1}');
CREATE TABLE pieces (hash BLOB PRIMARY KEY) WITHOUT ROWID
;
CREATE TABLE results (
        key TEXT PRIMARY KEY, stamp TEXT NOT NULL, status TEXT NOT NULL, result TEXT NOT NULL
    );
COMMIT;
PRAGMA user_version = 1;
