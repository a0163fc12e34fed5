//! Speaks the protocol, and sends each message to where it is handled.

use std::collections::HashMap;
use std::io;
use std::rc::Rc;

use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{self as told, Notification as _};
use lsp_types::request::{self as asked, Request as _};
use lsp_types::*;
use serde_json::{Value, from_value, json};
use thalweg_flux_syntax::Style;

use crate::document::{Checked, Document};
use crate::features::{completion, diagnostics, help, navigation, outline, rename, tokens};
use crate::workspace::Workspace;

/// Serves an editor on standard input and output until it leaves. `style` is for formatting.
pub fn serve(style: Style) -> io::Result<()> {
    let (connection, threads) = Connection::stdio();
    let (id, parameters) = connection.initialize_start().map_err(io::Error::other)?;
    let about = json!({"name": "thalweg", "version": env!("CARGO_PKG_VERSION")});
    let greeting = json!({"capabilities": capabilities(), "serverInfo": about});
    connection.initialize_finish(id, greeting).map_err(io::Error::other)?;

    let mut server =
        Server { connection, style, workspace: Workspace::default(), shown: HashMap::new() };
    server.start(&parameters)?;
    server.run()?;
    drop(server);
    threads.join()
}

fn capabilities() -> Value {
    json!({
        "textDocumentSync": {"openClose": true, "change": TextDocumentSyncKind::INCREMENTAL},
        "completionProvider": {"triggerCharacters": [".", "(", "\"", ">"]},
        "signatureHelpProvider": {"triggerCharacters": ["(", ","], "retriggerCharacters": [":"]},
        "hoverProvider": true,
        "definitionProvider": true,
        "referencesProvider": true,
        "documentHighlightProvider": true,
        "renameProvider": {"prepareProvider": true},
        "documentSymbolProvider": true,
        "workspaceSymbolProvider": true,
        "foldingRangeProvider": true,
        "selectionRangeProvider": true,
        "semanticTokensProvider": {"legend": tokens::legend(), "full": true, "range": true},
        "inlayHintProvider": true,
        "codeActionProvider": {"codeActionKinds": [CodeActionKind::QUICKFIX]},
        "documentFormattingProvider": true,
        "workspace": {"workspaceFolders": {"supported": true, "changeNotifications": true}},
    })
}

struct Server {
    connection: Connection,
    style: Style,
    workspace: Workspace,
    /// For each open file, the state whose diagnostics the editor has.
    shown: HashMap<String, Rc<Checked>>,
}

/// The fields by which requests say what they are about. Each has some.
#[derive(serde::Deserialize)]
#[serde(rename_all = "camelCase")]
struct Subject {
    text_document: TextDocumentIdentifier,
    #[serde(default)]
    position: Position,
    range: Option<Range>,
}

enum Refusal {
    UnknownMethod,
    Malformed(serde_json::Error),
    Impossible(String),
}

impl From<serde_json::Error> for Refusal {
    fn from(cause: serde_json::Error) -> Refusal {
        Refusal::Malformed(cause)
    }
}

impl Server {
    fn send(&self, message: impl Into<Message>) -> io::Result<()> {
        self.connection.sender.send(message.into()).map_err(io::Error::other)
    }

    fn start(&mut self, parameters: &Value) -> io::Result<()> {
        let folders = parameters["workspaceFolders"].as_array().filter(|all| !all.is_empty());
        let roots = match folders {
            Some(folders) => folders.iter().map(|folder| &folder["uri"]).collect(),
            None => vec![&parameters["rootUri"]],
        };
        for root in roots.into_iter().filter_map(|root| root.as_str()?.parse().ok()) {
            self.workspace.add_root(&root);
        }
        if parameters["capabilities"]["workspace"]["didChangeWatchedFiles"]["dynamicRegistration"]
            == true
        {
            let watch = json!({"registrations": [{
                "id": "flux-files",
                "method": told::DidChangeWatchedFiles::METHOD,
                "registerOptions": {"watchers": [{"globPattern": "**/*.flux"}]},
            }]});
            self.send(Request::new(0.into(), asked::RegisterCapability::METHOD.into(), watch))?;
        }
        Ok(())
    }

    fn run(&mut self) -> io::Result<()> {
        while let Ok(message) = self.connection.receiver.recv() {
            match message {
                Message::Request(request) => {
                    if self.connection.handle_shutdown(&request).map_err(io::Error::other)? {
                        return Ok(());
                    }
                    let response = self.respond(request);
                    self.send(response)?;
                }
                Message::Notification(news) if news.method == told::Exit::METHOD => break,
                Message::Notification(news) => {
                    // The protocol has no way to refuse a malformed notification.
                    if let Ok(Some(closed)) = self.take_note(news) {
                        self.shown.remove(closed.as_str());
                        self.publish(closed, Vec::new(), None)?;
                    }
                }
                Message::Response(_) => {}
            }
            // While keystrokes wait, diagnostics would be out of date before they arrive.
            if self.connection.receiver.is_empty() {
                self.publish_changes()?;
            }
        }
        Err(io::Error::other("the editor left without asking the server to shut down"))
    }

    /// Returns the file that was closed, if one was.
    fn take_note(
        &mut self,
        Notification { method, params }: Notification,
    ) -> serde_json::Result<Option<Uri>> {
        let workspace = &mut self.workspace;
        match method.as_str() {
            told::DidOpenTextDocument::METHOD => {
                let item = from_value::<DidOpenTextDocumentParams>(params)?.text_document;
                workspace.put(Document::new(item.uri, item.text, Some(item.version)));
            }
            told::DidChangeTextDocument::METHOD => {
                let DidChangeTextDocumentParams { text_document: item, content_changes } =
                    from_value(params)?;
                for change in content_changes {
                    let changed =
                        workspace.document(&item.uri).map(|it| it.changed(change, item.version));
                    changed.into_iter().for_each(|document| workspace.put(document));
                }
            }
            told::DidCloseTextDocument::METHOD => {
                let uri = from_value::<Subject>(params)?.text_document.uri;
                workspace.close(&uri);
                return Ok(Some(uri));
            }
            told::DidChangeWatchedFiles::METHOD => {
                let changes = from_value::<DidChangeWatchedFilesParams>(params)?.changes;
                changes.iter().for_each(|change| workspace.reload(&change.uri));
            }
            told::DidChangeWorkspaceFolders::METHOD => {
                let event = from_value::<DidChangeWorkspaceFoldersParams>(params)?.event;
                event.removed.iter().for_each(|folder| workspace.remove_root(&folder.uri));
                event.added.iter().for_each(|folder| workspace.add_root(&folder.uri));
            }
            _ => {}
        }
        Ok(None)
    }

    fn publish_changes(&mut self) -> io::Result<()> {
        let open = self.workspace.documents().filter(|document| document.version.is_some());
        for uri in open.map(|document| document.uri.clone()).collect::<Vec<_>>() {
            let Some(file) = self.workspace.checked(&uri) else { continue };
            let before = self.shown.insert(uri.to_string(), file.clone());
            if before.as_ref().is_none_or(|before| !Rc::ptr_eq(before, &file)) {
                self.publish(uri, diagnostics::diagnostics(&file), file.document.version)?;
            }
        }
        Ok(())
    }

    fn publish(&self, uri: Uri, all: Vec<Diagnostic>, version: Option<i32>) -> io::Result<()> {
        let parameters = PublishDiagnosticsParams::new(uri, all, version);
        self.send(Notification::new(told::PublishDiagnostics::METHOD.into(), parameters))
    }

    fn respond(&mut self, Request { id, method, params }: Request) -> Response {
        let (code, message) = match self.answer(&method, params) {
            Ok(answer) => return Response::new_ok(id, answer),
            Err(Refusal::UnknownMethod) => {
                (ErrorCode::MethodNotFound, format!("{method} is not supported"))
            }
            Err(Refusal::Malformed(cause)) => (ErrorCode::InvalidParams, cause.to_string()),
            Err(Refusal::Impossible(reason)) => (ErrorCode::RequestFailed, reason),
        };
        Response::new_err(id, code as i32, message)
    }

    fn answer(&mut self, method: &str, params: Value) -> Result<Value, Refusal> {
        let workspace = &mut self.workspace;
        if method == asked::WorkspaceSymbolRequest::METHOD {
            let query = from_value::<WorkspaceSymbolParams>(params)?.query;
            return Ok(json!(outline::search(workspace, &query)));
        }
        if !method.starts_with("textDocument/") {
            return Err(Refusal::UnknownMethod);
        }
        let subject: Subject = serde::Deserialize::deserialize(&params)?;
        let Some(file) = workspace.checked(&subject.text_document.uri) else {
            return Ok(Value::Null);
        };
        let (document, at) = (&file.document, file.document.offset(subject.position));
        let whole = thalweg_plan::Span { start: 0, end: document.text.len() };
        let span = subject.range.map_or(whole, |range| document.span(range));
        Ok(match method {
            asked::Completion::METHOD => json!(completion::complete(workspace, &file, at)),
            asked::HoverRequest::METHOD => json!(help::hover(&file, at)),
            asked::SignatureHelpRequest::METHOD => json!(help::signature(&file, at)),
            asked::InlayHintRequest::METHOD => json!(help::inlay_hints(&file, span)),
            asked::GotoDefinition::METHOD => json!(navigation::definition(workspace, &file, at)),
            asked::DocumentHighlightRequest::METHOD => json!(navigation::highlights(&file, at)),
            asked::References::METHOD => {
                let with_definition =
                    from_value::<ReferenceParams>(params)?.context.include_declaration;
                json!(navigation::references(workspace, &file, at, with_definition))
            }
            asked::PrepareRenameRequest::METHOD => json!(rename::prepare(&file, at)),
            asked::Rename::METHOD => {
                let name = from_value::<RenameParams>(params)?.new_name;
                json!({"changes": rename::rename(workspace, &file, at, &name).map_err(Refusal::Impossible)?})
            }
            asked::DocumentSymbolRequest::METHOD => json!(outline::symbols(document)),
            asked::FoldingRangeRequest::METHOD => json!(outline::folds(document)),
            asked::SelectionRangeRequest::METHOD => {
                let positions = from_value::<SelectionRangeParams>(params)?.positions;
                positions.into_iter().map(|at| json!(outline::selection(document, at))).collect()
            }
            asked::SemanticTokensFullRequest::METHOD
            | asked::SemanticTokensRangeRequest::METHOD => {
                json!({"data": tokens::encode(&file, span)})
            }
            asked::CodeActionRequest::METHOD => json!(diagnostics::fixes(&file, span)),
            asked::Formatting::METHOD => {
                let text = thalweg_flux_syntax::format(&document.text, &self.style).ok();
                json!(text.map(|text| Vec::from_iter(
                    (text != document.text).then(|| document.edit(whole, text))
                )))
            }
            _ => return Err(Refusal::UnknownMethod),
        })
    }
}
