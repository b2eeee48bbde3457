BEGIN TRANSACTION;
CREATE TABLE replies (key TEXT PRIMARY KEY, reply TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO "replies" VALUES('17f9187c418f4dbe2384c9e69536c4adfa20f053f8838dc2a070e1fc2b829602','{"text": "red", "finish": "stop", "probability": 0.9, "option_probabilities": [], "input_tokens": 0, "output_tokens": 0, "cost": 0.0, "cached": false, "price": 0.0, "seconds": null, "look_seconds": 0.0, "rivals": [], "tokens": [], "reused_tokens": 0}');
INSERT INTO "replies" VALUES('c9e6ef5f661144a133cf929b91f3be61b37ec3023bcab4cc732ac57adb01e9c9','{"text": "green", "finish": "stop", "probability": 0.9, "option_probabilities": [], "input_tokens": 0, "output_tokens": 0, "cost": 0.0, "cached": false, "price": 0.0, "seconds": null, "look_seconds": 0.0, "rivals": [], "tokens": [], "reused_tokens": 0}');
INSERT INTO "replies" VALUES('ef2f7dfe90f28e49e99276e21ea0486004a8de2822f6a11ca52d82f1bb362f6f','{"text": "blue", "finish": "stop", "probability": 0.9, "option_probabilities": [], "input_tokens": 0, "output_tokens": 0, "cost": 0.0, "cached": false, "price": 0.0, "seconds": null, "look_seconds": 0.0, "rivals": [], "tokens": [], "reused_tokens": 0}');
COMMIT;
PRAGMA user_version = 1;
