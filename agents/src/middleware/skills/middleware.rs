//! Finding skills, listing them in the prompt and loading them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use stepgraph::{Context, Error, ErrorKind, NodeResult, Result};

use super::manifest::Manifest;
use crate::conversation::AgentState;
use crate::middleware::files::folder::Folder;
use crate::middleware::files::listing::{Depth, Kind};
use crate::middleware::files::page::{Window, show};
use crate::middleware::files::path::FilePath;
use crate::middleware::files::refusal::{catch_refusal, refusal};
use crate::middleware::{Middleware, ModelCall};
use crate::tool::{Tool, ToolContext, ToolOutput};

const LOAD_SKILL: &str = "load_skill";
const MANIFEST_NAMES: [&str; 2] = ["SKILL.md", "skill.md"];
const MAX_LISTED_FILES: usize = 200;

/// Gives an agent skills: instructions for special tasks, which it loads when it needs them.
///
/// A skill is a folder with a `SKILL.md` in the Agent Skills format. The prompt has only each skill's
/// name and description. The tool `load_skill` gives its instructions and reads its other files.
/// Each `SKILL.md` is read once, when its folder is added.
///
/// ```
/// use stepgraph_agents::middleware::Skills;
///
/// # fn main() -> stepgraph::NodeResult<()> {
/// # let folder = tempfile::tempdir()?;
/// # let folder = folder.path();
/// std::fs::create_dir(folder.join("haiku"))?;
/// let text = "---\nname: haiku\ndescription: Writes a haiku.\n---\nCount 5, 7 and 5 syllables.";
/// std::fs::write(folder.join("haiku/SKILL.md"), text)?;
///
/// let skills = Skills::under(folder)?; // for `Agent::with`
/// assert!(skills.names().eq(["haiku"]));
/// assert!(skills.problems().is_empty());
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Skills {
    by_name: BTreeMap<String, Skill>,
    problems: Vec<String>,
}

#[derive(Clone, Debug)]
struct Skill {
    manifest: Manifest,
    folder: Folder,
}

#[derive(Deserialize, JsonSchema)]
struct LoadSkill {
    /// The skill's name.
    name: String,
    /// One of the skill's other files, to read in place of its instructions.
    file: Option<String>,
    #[serde(flatten)]
    window: Window,
}

impl Skills {
    /// The skills in the folders directly under `dir`, or `dir` itself if it has a `SKILL.md`.
    ///
    /// It fails only if `dir` cannot be read. A bad skill is left out, and named in
    /// [`problems`](Self::problems).
    pub fn under(dir: impl AsRef<Path>) -> Result<Self> {
        Self::default().and_under(dir)
    }

    /// Adds the skills of another folder. Each takes the place of an earlier one with its name.
    pub fn and_under(mut self, dir: impl AsRef<Path>) -> Result<Self> {
        let dir = dir.as_ref();
        let folders = skill_folders(dir).map_err(|cause| {
            let message = format!("cannot read the skills in {}", dir.display());
            Error::new(ErrorKind::NotFound, message).caused_by(cause)
        })?;
        if folders.is_empty() {
            self.add_problem(dir, "it has no SKILL.md, and no folder with one");
        }
        let mut added = BTreeMap::new();
        for folder in folders {
            match Skill::open(&folder) {
                Ok(skill) if added.contains_key(&skill.manifest.name) => {
                    let name = skill.manifest.name;
                    self.add_problem(&folder, &format!("another skill is named `{name}`"));
                }
                Ok(skill) => {
                    added.insert(skill.manifest.name.clone(), skill);
                }
                Err(error) => self.add_problem(&folder, &error.to_string()),
            }
        }
        self.by_name.extend(added);
        Ok(self)
    }

    /// The names of the skills, in alphabetical order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.by_name.keys().map(String::as_str)
    }

    /// For each skill that was left out, its folder and the reason. Show them to whoever can mend it.
    pub fn problems(&self) -> &[String] {
        &self.problems
    }

    fn add_problem(&mut self, folder: &Path, problem: &str) {
        self.problems
            .push(format!("{}: {problem}", folder.display()));
    }

    async fn load<S: AgentState>(&self, args: LoadSkill) -> Result<ToolOutput<S>> {
        let Some(skill) = self.by_name.get(&args.name) else {
            let names: Vec<_> = self.names().collect();
            return Err(refusal(format!(
                "there is no skill `{}`, only {}",
                args.name,
                names.join(", ")
            )));
        };
        let path = FilePath::parse(&args.file.unwrap_or_default())?;
        if path.is_root() {
            return Ok(ToolOutput::new(skill.introduce().await?));
        }
        let wanted = path.clone();
        match skill.folder.run(move |disk| disk.read(&wanted)).await? {
            Some(bytes) => show(&path, bytes, &args.window),
            None => Err(refusal(format!(
                "the skill has no file {}",
                path.relative()
            ))),
        }
    }
}

/// The folders that should each hold a skill, in the order of their names. They may be links.
fn skill_folders(dir: &Path) -> std::io::Result<Vec<PathBuf>> {
    if MANIFEST_NAMES.iter().any(|name| dir.join(name).exists()) {
        return Ok(vec![dir.into()]);
    }
    let mut folders = Vec::new();
    for entry in dir.read_dir()? {
        let entry = entry?;
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        if !is_hidden && !entry.path().is_file() {
            folders.push(entry.path());
        }
    }
    folders.sort();
    Ok(folders)
}

impl Skill {
    fn open(path: &Path) -> Result<Self> {
        let folder = Folder::open(path)?;
        for name in MANIFEST_NAMES {
            if let Some(bytes) = folder.read(&FilePath::parse(name)?)? {
                let manifest =
                    Manifest::parse(&bytes).map_err(|error| refusal(format!("{name}: {error}")))?;
                return Ok(Self { manifest, folder });
            }
        }
        Err(refusal("it has no SKILL.md"))
    }

    /// The instructions, followed by the names of the skill's other files.
    async fn introduce(&self) -> Result<String> {
        let mut text = self.manifest.instructions.clone();
        if let Some(needs) = &self.manifest.compatibility {
            text += &format!("\n\nThe skill needs: {needs}");
        }
        let list = self
            .folder
            .run(|disk| disk.list(&FilePath::root(), Depth::All));
        let listing = list.await?;
        let mut files = Vec::new();
        for (path, kind) in &listing.entries {
            if *kind == Kind::File && !MANIFEST_NAMES.contains(&path.relative()) {
                files.push(path.relative());
            }
        }
        if !files.is_empty() {
            text += "\n\nTo read one of the skill's files, give it to load_skill as `file`:\n";
            text += &files[..files.len().min(MAX_LISTED_FILES)].join("\n");
        }
        if files.len() > MAX_LISTED_FILES {
            text += &format!("\n[and {} more]", files.len() - MAX_LISTED_FILES);
        }
        Ok(text)
    }
}

#[async_trait]
impl<S: AgentState> Middleware<S> for Skills {
    fn tools(&self) -> Vec<Tool<S>> {
        if self.by_name.is_empty() {
            return Vec::new();
        }
        let skills = Arc::new(self.clone());
        let description = "Gives the instructions of a skill, or one of its other files.";
        let load = move |args: LoadSkill, _: ToolContext<S>| async move {
            let output = catch_refusal(skills.load::<S>(args).await)?;
            Ok(output.unwrap_or_else(|reason| ToolOutput::error(format!("Error: {reason}"))))
        };
        vec![Tool::from_fn(LOAD_SKILL, description, load)]
    }

    async fn before_model(&self, call: &mut ModelCall<S>, _: &S, _: &Context) -> NodeResult<()> {
        if self.by_name.is_empty() {
            return Ok(());
        }
        let mut text = String::from(
            "You have these skills. When a task fits one, call load_skill before you begin, and \
             follow its instructions.",
        );
        for (name, skill) in &self.by_name {
            text += &format!("\n- {name}: {}", skill.manifest.description);
        }
        call.add_instructions(&text);
        Ok(())
    }
}
