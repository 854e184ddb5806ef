// Tokenises every kernel of the test suite as VS Code would, and checks some scopes.
const assert = require("node:assert");
const fs = require("node:fs");
const path = require("node:path");
const oniguruma = require("vscode-oniguruma");
const textmate = require("vscode-textmate");

async function loadGrammar() {
  await oniguruma.loadWASM(fs.readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm")));
  const registry = new textmate.Registry({ onigLib: oniguruma, loadGrammar: async () => require("../syntaxes/vtx.tmLanguage.json") });
  return registry.loadGrammar("source.vtx");
}

// Each piece of text, with its innermost scope.
function tokenise(grammar, text) {
  let stack = textmate.INITIAL;
  const pieces = text.split(/\r?\n/).flatMap((line) => {
    const { tokens, ruleStack } = grammar.tokenizeLine(line, stack);
    stack = ruleStack;
    return tokens.map((token) => [line.slice(token.startIndex, token.endIndex).trim(), token.scopes.at(-1)]);
  });
  assert.equal(stack.depth, 1, "a comment or a string is still open at the end");
  return pieces;
}

loadGrammar().then((grammar) => {
  const sample = `supervisor vertex Sum(out: out [f16] align 8 interleaved, r#in: in u32) requires r#in > 0 {
    let delta = tile sum(for i in 0..out.len { 1.5e-3 * own(i) }) +// why
        delta; 'rows: loop { print("a \\" b"); } }`;
  const scopes = (word) => tokenise(grammar, sample).filter(([text]) => text === word).map(([, scope]) => scope.replace(".vtx", ""));
  for (const [word, expected] of Object.entries({
    supervisor: ["storage.modifier"],
    Sum: ["entity.name.function"],
    out: ["variable.other", "storage.modifier.access", "variable.other"],
    in: ["storage.modifier.access", "keyword.control"],
    "r#in": ["variable.other", "variable.other"],
    interleaved: ["storage.modifier.layout"],
    delta: ["variable.other", "variable.other"],
    tile: ["keyword.control.parallel"],
    sum: ["support.function.builtin"],
    own: ["entity.name.function"],
    "..": ["keyword.operator"],
    "1.5e-3": ["constant.numeric"],
    "// why": ["comment.line.double-slash"],
    "'rows": ["entity.name.label"],
  })) {
    assert.deepEqual(scopes(word), expected, word);
  }
  const folder = path.join(__dirname, "../../../../testsuite");
  const files = fs.readdirSync(folder, { recursive: true }).filter((file) => /^(kernels|benchmarks).*\.vtx$/.test(file));
  for (const file of files) {
    const bare = tokenise(grammar, fs.readFileSync(path.join(folder, file), "utf8")).filter(([text, scope]) => scope === "source.vtx" && /\w/.test(text));
    assert.deepEqual(bare, [], `${file} has words with no scope`);
  }
  assert(files.length > 0);
  console.log(`${files.length} files tokenised`);
});
