//! The settings of [`Files`] and its hooks.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use stepgraph::{Context, NodeResult, Result, Update};

use super::change::{Change, check_size};
use super::folder::Folder;
use super::layout::{Access, Layout, Storage};
use super::path::FilePath;
use super::refusal::{catch_refusal, refusal};
use super::stored::{StoredFile, all_slots, slot_of};
use super::text::Text;
use super::workspace::Workspace;
use super::{overwritten, page, results, tools};
use crate::conversation::HasSlots;
use crate::middleware::{Middleware, ModelCall, ToolRequest};
use crate::model::Part;
use crate::tool::{Tool, ToolOutput};

const DEFAULT_RESULT_BYTES: usize = 50_000;
/// These tools limit their own output. Moving it would send the model round in a circle.
const PAGED_TOOLS: [&str; 5] = ["ls", "read_file", "glob", "grep", "load_skill"];
const MAX_NOTES_BYTES: usize = 100_000;

const INSTRUCTIONS: &str = "You have files. Their root is `/`, and nothing outside it can be \
    reached. Read a file before you change it, and prefer edit_file to writing it anew.";

/// Gives an agent files, with the tools `ls`, `read_file`, `write_file`, `edit_file`, `delete_file`,
/// `glob` and `grep`. It also moves large results of other tools into files.
///
/// A file has at most 16 MiB. A change is atomic, and is made once even if a crash repeats its call.
///
/// ```
/// use stepgraph_agents::agent::{Agent, Dialogue};
/// use stepgraph_agents::middleware::Files;
/// use stepgraph_agents::model::{Chat, Message, Scripted};
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> stepgraph::Result<()> {
/// # let chat = Chat::new(Scripted::new([Message::assistant("Done.")]));
/// let graph = Agent::new(chat).with(Files::in_state()).build("writer")?;
///
/// let mut input = Dialogue::update().messages([Message::user("Tidy up /draft.md.")]);
/// Files::put(&mut input, "/draft.md", "teh end")?;
/// let outcome = graph.run(input).await?;
/// assert!(Files::get(outcome.state(), "/draft.md")?.is_some());
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Files {
    layout: Layout,
    /// The files whose text is added to the instructions.
    notes: Vec<FilePath>,
    max_result_bytes: Option<usize>,
}

impl Files {
    /// Keeps the files in the thread's state, so that they follow a fork or a replay.
    pub fn in_state() -> Self {
        Self::new(Storage::State)
    }

    /// Keeps the files in a namespace of the graph's store, so that all threads share them.
    pub fn in_store(namespace: &[&str]) -> Self {
        let namespace = namespace.iter().map(|&label| label.into()).collect();
        Self::new(Storage::Store { namespace })
    }

    /// Gives the agent the files under a folder, which must exist. No path or link leads out of it,
    /// and each change needs a person's approval unless [`access`](Self::access) says otherwise.
    ///
    /// Clones take turns to write, so give clones to all the agents that share a folder.
    pub fn under(dir: impl AsRef<Path>) -> Result<Self> {
        Ok(Self::new(Storage::Folder(Folder::open(dir.as_ref())?)))
    }

    fn new(storage: Storage) -> Self {
        Self {
            layout: Layout::new(storage),
            notes: Vec::new(),
            max_result_bytes: None,
        }
    }

    /// Shows other files, with their rules, as the folder `path`.
    pub fn mount(mut self, path: &str, other: Self) -> Result<Self> {
        let at = FilePath::parse(path)?;
        self.layout.add_mounts(&at, other.layout)?;
        self.notes
            .extend(other.notes.iter().map(|note| at.join(note)));
        self.max_result_bytes = self.max_result_bytes.or(other.max_result_bytes);
        Ok(self)
    }

    /// Sets what the agent may do with the files and folders that match a glob, in upper or lower
    /// case. `"*"` matches all. A glob without a slash matches a name at any depth, and the last
    /// rule that matches decides.
    pub fn access(mut self, glob: &str, access: Access) -> Result<Self> {
        self.layout.add_rule(glob, access)?;
        Ok(self)
    }

    /// Adds the text of a file such as `/AGENTS.md` to the instructions of each model call, if the
    /// file exists. The agent remembers things by editing it. Its first 100,000 bytes are shown.
    pub fn notes(mut self, path: &str) -> Result<Self> {
        self.notes.push(FilePath::parse(path)?);
        Ok(self)
    }

    /// Moves a tool's result to a file of the state if it has more bytes than this; 50,000 by
    /// default. The model gets the file's path, and the beginning and the end of the result.
    pub fn move_results_over(mut self, bytes: usize) -> Self {
        self.max_result_bytes = Some(bytes);
        self
    }

    /// Adds a file of the state to an update, such as a run's input.
    pub fn put<U: Update<State: HasSlots>>(
        update: &mut U,
        path: &str,
        content: impl Into<Vec<u8>>,
    ) -> Result<()> {
        let path = FilePath::parse(path)?;
        let bytes = content.into();
        if path.is_root() {
            return Err(refusal("a file needs a name"));
        }
        check_size(bytes.len())?;
        slot_of(&path).set(update, &StoredFile::new(bytes))
    }

    /// The content of a file of the state.
    pub fn get<S: HasSlots>(state: &S, path: &str) -> Result<Option<Vec<u8>>> {
        let stored = slot_of(&FilePath::parse(path)?).get(state)?;
        stored.map(StoredFile::into_bytes).transpose()
    }

    /// The part of a message for a file that is a PNG, JPEG, GIF or WebP image or a PDF, as told by
    /// its content. An image of more than 3,750,000 bytes is refused.
    ///
    /// It is for the `stepgraph` command, and no part of the public API.
    #[doc(hidden)]
    pub fn part_of(name: &str, content: &[u8]) -> Result<Option<Part>> {
        page::part_of(name, content)
    }

    /// The paths of the files of the state.
    pub fn paths<S: HasSlots>(state: &S) -> Vec<String> {
        let slots = all_slots();
        slots
            .names(state)
            .into_iter()
            .map(|name| format!("/{name}"))
            .collect()
    }
}

#[async_trait]
impl<S: HasSlots> Middleware<S> for Files {
    fn tools(&self) -> Vec<Tool<S>> {
        tools::all(&Arc::new(self.layout.clone()))
    }

    async fn before_model(
        &self,
        call: &mut ModelCall<S>,
        state: &S,
        ctx: &Context,
    ) -> NodeResult<()> {
        call.add_instructions(INSTRUCTIONS);
        overwritten::report(call, state);
        let layout = &self.layout;
        let files = Workspace { layout, state, ctx };
        // No step records these reads. They shape only the request, and its reply is recorded.
        for path in &self.notes {
            match catch_refusal(read_notes(&files, path).await)? {
                Ok(Some(notes)) => call.add_instructions(&notes),
                Ok(None) => {}
                // A failure here would stop every turn, even one that is meant to mend the file.
                Err(reason) => call.add_instructions(&format!(
                    "Tell the person that your notes cannot be read: {reason}"
                )),
            }
        }
        Ok(())
    }

    async fn before_tool(&self, request: &mut ToolRequest, _: &S, _: &Context) -> NodeResult<()> {
        // A change with no valid path needs no approval, because the tool refuses it.
        let path = Change::of(&request.call).and_then(|change| change.path().ok());
        if path.is_some_and(|path| self.layout.access(&path) == Access::Ask) {
            request.needs_approval = true;
        }
        Ok(())
    }

    async fn after_tool(
        &self,
        request: &ToolRequest,
        output: &mut ToolOutput<S>,
        _: &S,
        _: &Context,
    ) -> NodeResult<()> {
        // This comes first, since two calls that move the same result lose nothing.
        overwritten::note_changes(output)?;
        let limit = self.max_result_bytes.unwrap_or(DEFAULT_RESULT_BYTES);
        let is_paged = PAGED_TOOLS.contains(&request.call.name.as_str());
        // A result that ends the turn is the answer, which no model reads.
        if output.content.len() > limit && !is_paged && !output.is_final() {
            results::move_to_file(output, &self.layout.results.at, limit)?;
        }
        Ok(())
    }
}

async fn read_notes<S: HasSlots>(
    files: &Workspace<'_, S>,
    path: &FilePath,
) -> Result<Option<String>> {
    let Some(bytes) = files.read(path).await? else {
        return Ok(None);
    };
    let text = Text::decode(&bytes).ok_or_else(|| refusal(format!("{path} is not text")))?;
    let text = text.as_str();
    let shown = &text[..text.floor_char_boundary(MAX_NOTES_BYTES)];
    let rest = if shown.len() < text.len() {
        "\n[The file goes on. Read the rest with read_file.]"
    } else {
        ""
    };
    Ok(Some(format!(
        "The file {path} has standing notes for you. Edit it to remember what should last. It \
         says:\n{shown}{rest}"
    )))
}
