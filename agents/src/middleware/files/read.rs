//! The tools that change nothing: `ls`, `read_file`, `glob` and `grep`.

use regex::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::Deserialize;
use stepgraph::Result;

use super::listing::{Depth, Kind, Listing};
use super::page::{MAX_PAGE_BYTES, Window, show};
use super::path::FilePath;
use super::pattern::Pattern;
use super::refusal::refusal;
use super::text::Text;
use super::workspace::Workspace;
use crate::conversation::HasSlots;
use crate::tool::ToolOutput;

const DEFAULT_RESULTS: usize = 200;
/// How much of a long line `grep` shows on each side of where the match begins.
const EXCERPT_BYTES: usize = 200;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Ls {
    /// The folder. The default is `/`.
    path: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct ReadFile {
    /// The file, such as `/notes/plan.md`.
    #[serde(alias = "file_path")]
    path: String,
    #[serde(flatten)]
    window: Window,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Glob {
    /// Such as `*.md`, which matches at any depth, or `src/**/*.{c,h}`.
    pattern: String,
    /// The folder to search. The default is `/`.
    path: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Grep {
    /// The text to find within a line.
    pattern: String,
    /// The folder or file to search. The default is `/`.
    path: Option<String>,
    /// Search only the files that match this, such as `*.rs`.
    glob: Option<String>,
    /// Read the pattern as a regular expression.
    regex: Option<bool>,
    /// Match upper and lower case alike.
    ignore_case: Option<bool>,
    /// Show the matching lines, which is the default, only the files, or a count for each file.
    output: Option<GrepOutput>,
    /// The most results to show. The default is 200.
    limit: Option<usize>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum GrepOutput {
    Lines,
    Files,
    Count,
}

/// Lines of output, up to a number and the size of a page.
struct Results {
    text: String,
    room: usize,
    is_cut: bool,
}

impl Results {
    fn new(limit: usize) -> Self {
        Self {
            text: String::new(),
            room: limit,
            is_cut: false,
        }
    }

    fn push(&mut self, line: &str) {
        self.is_cut |= self.room == 0 || self.text.len() + line.len() > MAX_PAGE_BYTES;
        if !self.is_cut {
            self.text.push_str(line);
            self.text.push('\n');
            self.room -= 1;
        }
    }

    fn finish<S: HasSlots>(mut self, listing: &Listing) -> ToolOutput<S> {
        if self.is_cut {
            self.text += "[There is more. Narrow the search with a pattern or a path.]\n";
        } else if self.text.is_empty() {
            self.text += "[Nothing was found.]\n";
        }
        ToolOutput::new(self.text + &listing.caveats())
    }
}

pub(super) async fn ls<S: HasSlots>(files: Workspace<'_, S>, args: Ls) -> Result<ToolOutput<S>> {
    let path = search_root(&files, args.path).await?;
    let listing = files.list(&path, Depth::Children).await?;
    let mut results = Results::new(usize::MAX);
    for (path, kind) in &listing.entries {
        let suffix = match kind {
            Kind::File => "",
            Kind::Folder => "/",
            Kind::Link => " (a link)",
            Kind::Special => " (not a regular file)",
        };
        results.push(&format!("{path}{suffix}"));
    }
    Ok(results.finish(&listing))
}

pub(super) async fn read_file<S: HasSlots>(
    files: Workspace<'_, S>,
    args: ReadFile,
) -> Result<ToolOutput<S>> {
    let path = FilePath::parse(&args.path)?;
    match files.read(&path).await? {
        Some(bytes) => show(&path, bytes, &args.window),
        None => Err(refusal(format!(
            "there is no file {path}; `ls` shows what there is"
        ))),
    }
}

pub(super) async fn glob<S: HasSlots>(
    files: Workspace<'_, S>,
    args: Glob,
) -> Result<ToolOutput<S>> {
    let listing = find_files(&files, args.path, Some(&args.pattern)).await?;
    let mut results = Results::new(usize::MAX);
    for path in listing.entries.keys() {
        results.push(path.as_str());
    }
    Ok(results.finish(&listing))
}

pub(super) async fn grep<S: HasSlots>(
    files: Workspace<'_, S>,
    args: Grep,
) -> Result<ToolOutput<S>> {
    let expression = match args.regex {
        Some(true) => args.pattern,
        _ => regex::escape(&args.pattern),
    };
    let regex = RegexBuilder::new(&expression)
        .case_insensitive(args.ignore_case == Some(true))
        .build()
        .map_err(|error| refusal(error.to_string()))?;
    let output = args.output.unwrap_or(GrepOutput::Lines);
    let mut listing = find_files(&files, args.path, args.glob.as_deref()).await?;
    let mut results = Results::new(args.limit.unwrap_or(DEFAULT_RESULTS));
    for path in listing.entries.keys() {
        match files.read(path).await {
            Ok(Some(bytes)) => search_file(path, &bytes, &regex, output, &mut results),
            Ok(None) => {}
            Err(_) => listing.unreadable += 1,
        }
        if results.is_cut {
            break;
        }
    }
    Ok(results.finish(&listing))
}

fn search_file(
    path: &FilePath,
    bytes: &[u8],
    regex: &Regex,
    output: GrepOutput,
    results: &mut Results,
) {
    let Some(text) = Text::decode(bytes) else {
        return;
    };
    let mut count = 0;
    for (number, line) in (1..).zip(text.as_str().lines()) {
        let Some(found) = regex.find(line) else {
            continue;
        };
        count += 1;
        match output {
            GrepOutput::Lines if results.is_cut => return,
            GrepOutput::Lines => {
                results.push(&format!(
                    "{path}:{number}: {}",
                    excerpt(line, found.start())
                ));
            }
            GrepOutput::Files => return results.push(path.as_str()),
            GrepOutput::Count => {}
        }
    }
    if matches!(output, GrepOutput::Count) && count > 0 {
        results.push(&format!("{path}: {count}"));
    }
}

/// The part of a line around `at`, with the column at which `read_file` finds it.
fn excerpt(line: &str, at: usize) -> String {
    let start = line.floor_char_boundary(at.saturating_sub(EXCERPT_BYTES));
    let end = line.floor_char_boundary(at + EXCERPT_BYTES);
    if start == 0 && end == line.len() {
        return line.into();
    }
    let column = line[..start].chars().count();
    format!("[cut, from column {column}] {}", &line[start..end])
}

async fn search_root<S: HasSlots>(
    files: &Workspace<'_, S>,
    path: Option<String>,
) -> Result<FilePath> {
    let path = FilePath::parse(&path.unwrap_or_default())?;
    files.resolve(&path).await
}

/// The regular files at or below `path` that match `glob`.
async fn find_files<S: HasSlots>(
    files: &Workspace<'_, S>,
    path: Option<String>,
    glob: Option<&str>,
) -> Result<Listing> {
    let pattern = glob.map(Pattern::new).transpose()?;
    let root = search_root(files, path).await?;
    // Models write a pattern from the root of all files as often as from the folder they search.
    let is_match = |path: &FilePath| {
        pattern.as_ref().is_none_or(|pattern| {
            pattern.matches(path) || path.below(&root).is_some_and(|rest| pattern.matches(&rest))
        })
    };
    let mut listing = files.list(&root, Depth::All).await?;
    let entries = &mut listing.entries;
    entries.retain(|path, kind| *kind == Kind::File && is_match(path));
    Ok(listing)
}
