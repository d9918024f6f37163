// Validates the SARIF log on standard input against the schema of SARIF 2.1.0.
// `.ci/run` installs the schema and the validator into target/sarif.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const require = createRequire(new URL("../target/sarif/", import.meta.url));
const Ajv = require("ajv");
const schema = require("@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json");

const log = JSON.parse(readFileSync(0, "utf8"));
const ajv = new Ajv({ allErrors: true, format: "full", schemaId: "id", logger: false });
ajv.addMetaSchema(require("ajv/lib/refs/json-schema-draft-04.json"));
const validate = ajv.compile(schema);
if (!validate(log)) {
  throw new Error(`the log is not valid SARIF: ${JSON.stringify(validate.errors.slice(0, 5))}`);
}
const count = log.runs[0].results.length;
if (count === 0) {
  throw new Error("the log has no result, so it proves little");
}
console.log(`${count} results are valid SARIF`);
