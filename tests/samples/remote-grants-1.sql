BEGIN TRANSACTION;
CREATE TABLE clients (
        id TEXT PRIMARY KEY, name TEXT, callbacks TEXT, registered REAL, approved INTEGER);
INSERT INTO "clients" VALUES('c1','Phone','["http://127.0.0.1:1/callback"]',1793697240.0,1);
CREATE TABLE grants (
        id TEXT PRIMARY KEY, client_id TEXT, client TEXT, callback TEXT, scope TEXT, resource TEXT, library TEXT,
        created REAL, last_used REAL);
INSERT INTO "grants" VALUES('5f0c2a91','c1','Phone','http://127.0.0.1:1/callback','read write','https://memory.example/mcp','/notes/Memory',1793697240.0,NULL);
CREATE TABLE pairings (hash TEXT PRIMARY KEY, expires REAL, tries INTEGER);
CREATE TABLE server (origin TEXT);
INSERT INTO "server" VALUES('https://memory.example');
CREATE TABLE tokens (
        hash TEXT PRIMARY KEY, kind TEXT, grant_id TEXT REFERENCES grants ON DELETE CASCADE, detail TEXT,
        salt BLOB, expires REAL, spent REAL);
INSERT INTO "tokens" VALUES('2c274007da5140e6ac9072d4280d53fdadd15829dc5c7f2e6012284f94c029cf','access','5f0c2a91','read write',X'09EEBA143B1F4850E0C7011C33187D6A53AC18EB2D7FDCB74ED656ADA3CD0B4C',1793700840.0,NULL);
INSERT INTO "tokens" VALUES('2154362bbe02d64efaf276641789f6f22db0d50bb31a1beb12d63c2856da534f','refresh','5f0c2a91','',X'80C32503977A50FB55352B38D6266340C0D0B786FBFFBF2348EB330A2BEFF758',1801473240.0,NULL);
CREATE INDEX expiry ON tokens (expires);
COMMIT;
PRAGMA user_version = 1;
