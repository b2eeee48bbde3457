BEGIN TRANSACTION;
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "facts" VALUES('settings','{"model": "HuggingFaceTB/SmolVLM-500M-Instruct", "role": {}, "weights or server": ["scripted"], "method": "direct", "detail": "auto", "precision": "auto", "max-tokens": 512, "thinking": 0, "raw": false, "min-confidence": null, "sure-at": null, "fitted values": null, "schema": null}');
INSERT INTO "facts" VALUES('output','"/photos/out.csv"');
INSERT INTO "facts" VALUES('finished','true');
CREATE TABLE pieces (hash BLOB PRIMARY KEY) WITHOUT ROWID
;
INSERT INTO "pieces" VALUES(X'05268459F6864EC3A553A7A6');
INSERT INTO "pieces" VALUES(X'5B846E7656894F9EB3B07FFC');
INSERT INTO "pieces" VALUES(X'7B8B715B3059EAB6EBD7819D');
INSERT INTO "pieces" VALUES(X'F33CA9690F2A54EAD2AB4820');
CREATE TABLE results (
        key TEXT PRIMARY KEY, stamp TEXT NOT NULL, status TEXT NOT NULL, result TEXT NOT NULL
    );
INSERT INTO "results" VALUES('f56a6c77cc3bbd5fbb6e3dc400cc8d31fb72ca3747af0a3a315bfd1c1f364659','19:0','answered','{"prediction": "red", "status": "answered", "confidence": 0.9, "calibrated": false, "explanation": null, "evidence": [], "error": null, "steps": [{"name": "answer", "stage": [], "model": "HuggingFaceTB/SmolVLM-500M-Instruct", "prompt": "What colour?\nAnswer with a single word or a short phrase.", "reply": "red", "finish": "stop", "cached": false, "seconds": 0.001, "cost": 0.0}], "usage": {"calls": 1, "cached_calls": 0, "input_tokens": 0, "output_tokens": 0, "cost": 0.0}}');
INSERT INTO "results" VALUES('623f4c467c1e32a4f710bb2799d50597a903c26e3a13fae0274b87cbe1020ba6','19:0','answered','{"prediction": "green", "status": "answered", "confidence": 0.9, "calibrated": false, "explanation": null, "evidence": [], "error": null, "steps": [{"name": "answer", "stage": [], "model": "HuggingFaceTB/SmolVLM-500M-Instruct", "prompt": "What colour?\nAnswer with a single word or a short phrase.", "reply": "green", "finish": "stop", "cached": false, "seconds": 0.001, "cost": 0.0}], "usage": {"calls": 1, "cached_calls": 0, "input_tokens": 0, "output_tokens": 0, "cost": 0.0}}');
INSERT INTO "results" VALUES('3cab33c3276149942827fb5e5884377adee169ba9b15c81f5a14f8179daa1737','19:0','answered','{"prediction": "blue", "status": "answered", "confidence": 0.9, "calibrated": false, "explanation": null, "evidence": [], "error": null, "steps": [{"name": "answer", "stage": [], "model": "HuggingFaceTB/SmolVLM-500M-Instruct", "prompt": "What colour?\nAnswer with a single word or a short phrase.", "reply": "blue", "finish": "stop", "cached": false, "seconds": 0.001, "cost": 0.0}], "usage": {"calls": 1, "cached_calls": 0, "input_tokens": 0, "output_tokens": 0, "cost": 0.0}}');
COMMIT;
PRAGMA user_version = 1;
