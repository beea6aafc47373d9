//! Turns what a server returns into a tool's result: text as text, and the rest as parts.

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};

use crate::model::Part;
use crate::tool::ToolOutput;

const UNKNOWN_TYPE: &str = "application/octet-stream";

pub(super) fn of_result(result: CallToolResult) -> ToolOutput {
    let mut content = Content::default();
    for block in result.content {
        content.add_block(block);
    }
    // Servers are asked to repeat structured content as text, so it is added only if they do not.
    if let Some(structured) = result.structured_content
        && content.lines.iter().all(String::is_empty)
    {
        content.lines = vec![structured.to_string()];
    }
    let mut output = content.into_output();
    output.is_error = result.is_error == Some(true);
    output
}

pub(super) fn of_resources(resources: Vec<ResourceContents>) -> ToolOutput {
    let mut content = Content::default();
    for resource in resources {
        content.add_resource(resource);
    }
    content.into_output()
}

/// A result that is being put together. What cannot be passed on is named in its text, since the
/// call itself has taken effect.
#[derive(Default)]
struct Content {
    lines: Vec<String>,
    parts: Vec<Part>,
}

impl Content {
    fn into_output(self) -> ToolOutput {
        let mut output = ToolOutput::new(self.lines.join("\n"));
        output.parts = self.parts;
        output
    }

    fn add_block(&mut self, block: ContentBlock) {
        match block {
            ContentBlock::Text(block) => self.lines.push(block.text),
            ContentBlock::Image(image) => self.add_bytes("image", &image.mime_type, &image.data),
            ContentBlock::Audio(audio) => self.add_bytes("audio", &audio.mime_type, &audio.data),
            ContentBlock::Resource(block) => self.add_resource(block.resource),
            ContentBlock::ResourceLink(link) => {
                let about = link.description.unwrap_or(link.name);
                self.lines.push(format!("[resource {}: {about}]", link.uri));
            }
            _ => self.lines.push("[content of an unknown kind]".into()),
        }
    }

    fn add_resource(&mut self, resource: ResourceContents) {
        match resource {
            ResourceContents::TextResourceContents { uri, text, .. } => {
                self.lines.push(format!("[resource {uri}]\n{text}"));
            }
            ResourceContents::BlobResourceContents {
                uri,
                mime_type,
                blob,
                ..
            } => {
                self.lines.push(format!("[resource {uri}]"));
                let name = uri.rsplit('/').find(|segment| !segment.is_empty());
                let mime = mime_type.as_deref().unwrap_or(UNKNOWN_TYPE);
                self.add_bytes(name.unwrap_or("resource"), mime, &blob);
            }
            _ => self.lines.push("[a resource of an unknown kind]".into()),
        }
    }

    fn add_bytes(&mut self, name: &str, mime: &str, base64: &str) {
        // Encoders differ in whether they break lines and pad the end.
        let mut letters = base64.as_bytes().to_vec();
        letters.retain(|letter| !letter.is_ascii_whitespace() && *letter != b'=');
        match BASE64_STANDARD_NO_PAD.decode(letters) {
            Ok(bytes) if mime.starts_with("image/") => self.parts.push(Part::image(mime, bytes)),
            Ok(bytes) => self.parts.push(Part::file(name, mime, bytes)),
            Err(_) => self.lines.push(format!("[{name} is not valid base64]")),
        }
    }
}
