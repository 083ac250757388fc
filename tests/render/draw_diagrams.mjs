// Reads a JSON array of diagrams on stdin. Prints for each the words that Mermaid draws, or why it refuses it.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const require = createRequire(`${process.argv[2]}/`);
const { JSDOM } = require("jsdom");
const { default: mermaid } = await import(pathToFileURL(require.resolve("mermaid")));

const results = [];
for (const [index, diagram] of JSON.parse(readFileSync(0, "utf8")).entries()) {
  try {
    await mermaid.parse(diagram);
    const { svg } = await mermaid.render(`d${index}`, diagram);
    const labels = [...JSDOM.fragment(svg).querySelectorAll(".node, .taskText, [class*=taskTextOutside]")];
    results.push({ labels: labels.map((label) => label.textContent) });
  } catch (error) {
    results.push({ error: String(error) });
  }
}
console.log(JSON.stringify(results));
