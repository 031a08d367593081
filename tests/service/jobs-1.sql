BEGIN TRANSACTION;
CREATE TABLE jobs (
    id TEXT PRIMARY KEY, name TEXT NOT NULL, created REAL NOT NULL, state TEXT NOT NULL, seconds REAL NOT NULL,
    language TEXT, prompt TEXT, model TEXT NOT NULL, error TEXT, notes TEXT NOT NULL, revision INTEGER NOT NULL
);
INSERT INTO "jobs" VALUES('a1','talk.wav',1799406610.1240346,'done',1.0,NULL,NULL,'demo.npz',NULL,'',3);
CREATE TABLE paragraphs (
    job TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE, number INTEGER NOT NULL, heard TEXT NOT NULL,
    text TEXT NOT NULL, speaker TEXT, revision INTEGER NOT NULL, PRIMARY KEY (job, number)
);
INSERT INTO "paragraphs" VALUES('a1',0,'[["hello", 0.1, 0.4, "Speaker 1", 0.9, null], ["zoo", 0.5, 0.9, "Speaker 1", 0.3, null]]','Hello, Zoë','Ada',1);
COMMIT;
PRAGMA user_version = 1;
