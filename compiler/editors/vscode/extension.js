const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const settings = workspace.getConfiguration("codelet");
  const server = { command: settings.get("path"), args: ["lsp", "--target", settings.get("target")] };
  client = new LanguageClient("codelet", server, {
    documentSelector: [{ language: "vtx" }],
    synchronize: { fileEvents: workspace.createFileSystemWatcher("**/*.vtx") },
  });
  return client.start();
};

exports.deactivate = () => client?.stop();
