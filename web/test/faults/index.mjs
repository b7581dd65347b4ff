// What the tests of faults share: a server, a browser profile for each test, and tabs that hold and wait.

export { assertKeptUntilReleased, BACK_ENDS, contend, openProfile, profileOf } from "./profile.mjs";
export { addReleasedBuild, ENDLESS_LEASE, LEASE, serve } from "./server.mjs";
export { deleteDatabases, goBack, leave, leaveForTheCache } from "./tab.mjs";
