//! Reading a `SKILL.md`.

use serde::Deserialize;
use stepgraph::Result;

use crate::middleware::files::refusal::refusal;
use crate::middleware::files::text::Text;

const MAX_NAME_CHARS: usize = 64;
const MAX_DESCRIPTION_CHARS: usize = 1024;
const MAX_INSTRUCTIONS_BYTES: usize = 256 << 10;

/// What a `SKILL.md` says.
#[derive(Clone, Debug)]
pub(super) struct Manifest {
    pub(super) name: String,
    /// It is on one line.
    pub(super) description: String,
    /// What the skill needs of its surroundings.
    pub(super) compatibility: Option<String>,
    pub(super) instructions: String,
}

/// The format's other fields, such as `license` and `metadata`, tell the agent nothing.
#[derive(Deserialize)]
struct FrontMatter {
    name: Option<String>,
    description: Option<String>,
    compatibility: Option<String>,
}

impl Manifest {
    pub(super) fn parse(bytes: &[u8]) -> Result<Self> {
        let text = Text::decode(bytes).filter(|text| !text.is_lossy);
        let text = text.ok_or_else(|| refusal("it is not text in UTF-8; save it as that"))?;
        let (yaml, instructions) = split(&text.as_str().replace("\r\n", "\n").replace('\r', "\n"))?;
        let front = read_yaml(&yaml)?;

        let name = required("name", front.name, MAX_NAME_CHARS)?;
        let description = required("description", front.description, MAX_DESCRIPTION_CHARS)?;
        if instructions.len() > MAX_INSTRUCTIONS_BYTES {
            return Err(refusal(format!(
                "its instructions pass {} KiB; move some to other files of the skill",
                MAX_INSTRUCTIONS_BYTES >> 10
            )));
        }
        Ok(Self {
            name,
            description,
            compatibility: front.compatibility,
            instructions,
        })
    }
}

/// Returns the front matter and the rest. Lines keep their numbers in the front matter, for errors.
fn split(text: &str) -> Result<(String, String)> {
    let is_fence = |line: &&str| line.trim_end() == "---";
    let lines: Vec<&str> = text.lines().collect();
    let first = lines.iter().position(|line| !line.trim().is_empty());
    let Some(open) = first.filter(|&first| is_fence(&lines[first])) else {
        return Err(refusal(
            "it must begin with a line `---`, a `name`, a `description` and another `---`",
        ));
    };
    let inside = &lines[open + 1..];
    let Some(close) = inside.iter().position(is_fence) else {
        return Err(refusal("its front matter has no closing line `---`"));
    };
    let yaml = "\n".repeat(open + 1) + &inside[..close].join("\n");
    let instructions = inside[close + 1..].join("\n");
    Ok((yaml, instructions.trim().into()))
}

fn read_yaml(yaml: &str) -> Result<FrontMatter> {
    serde_saphyr::from_str(yaml).or_else(|error| {
        // "description: Use when: …" is not YAML, but other agents take it, so skills have it.
        let lines: Vec<String> = yaml.lines().map(quote_description).collect();
        serde_saphyr::from_str(&lines.join("\n")).map_err(|_| {
            let error = error.without_snippet();
            let hint = if yaml.contains('\u{a0}') {
                "; it has a no-break space, which YAML does not take for a space"
            } else {
                ""
            };
            refusal(format!("its front matter is not valid: {error}{hint}"))
        })
    })
}

fn quote_description(line: &str) -> String {
    match line.strip_prefix("description:") {
        Some(value) if value.contains(": ") => {
            format!("description: '{}'", value.replace('\'', "''"))
        }
        _ => line.into(),
    }
}

/// Returns a field's value on one line.
fn required(field: &str, value: Option<String>, max_chars: usize) -> Result<String> {
    let value = value.unwrap_or_default();
    let words: Vec<&str> = value.split_whitespace().collect();
    let line = words.join(" ");
    match line.chars().count() {
        0 => Err(refusal(format!("its front matter has no `{field}`"))),
        count if count > max_chars => Err(refusal(format!(
            "its `{field}` has {count} characters, and the format allows {max_chars}"
        ))),
        _ => Ok(line),
    }
}
