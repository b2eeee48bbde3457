BEGIN TRANSACTION;
CREATE TABLE batches (endpoint TEXT, id TEXT, batch TEXT NOT NULL, PRIMARY KEY (endpoint, id));
INSERT INTO "batches" VALUES('openai:gpt-4o','b0','{}');
CREATE TABLE requests (
        endpoint TEXT, key TEXT, batch TEXT NOT NULL, result TEXT, PRIMARY KEY (endpoint, key)
    );
INSERT INTO "requests" VALUES('openai:gpt-4o','key','b0','result');
COMMIT;
PRAGMA user_version = 1;
