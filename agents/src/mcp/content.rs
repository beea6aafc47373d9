//! Turns what a server returns into a tool's result.

use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};

/// The text of a result, block by block.
#[derive(Default)]
pub(super) struct Content {
    lines: Vec<String>,
}

impl Content {
    pub(super) fn of_result(result: CallToolResult) -> Self {
        let mut content = Self::default();
        for block in result.content {
            content.add_block(block);
        }
        // Servers are asked to repeat structured content as text, so it is added only if they do not.
        if let Some(structured) = result.structured_content
            && content.lines.iter().all(String::is_empty)
        {
            content.lines = vec![structured.to_string()];
        }
        content
    }

    pub(super) fn of_resources(resources: Vec<ResourceContents>) -> Self {
        let mut content = Self::default();
        for resource in resources {
            content.add_resource(resource);
        }
        content
    }

    pub(super) fn text(&self) -> String {
        self.lines.join("\n")
    }

    fn add_block(&mut self, block: ContentBlock) {
        match block {
            ContentBlock::Text(block) => self.lines.push(block.text),
            ContentBlock::Resource(block) => self.add_resource(block.resource),
            ContentBlock::ResourceLink(link) => {
                let about = link.description.unwrap_or(link.name);
                self.lines.push(format!("[resource {}: {about}]", link.uri));
            }
            _ => self.lines.push("[content that is not text]".into()),
        }
    }

    fn add_resource(&mut self, resource: ResourceContents) {
        match resource {
            ResourceContents::TextResourceContents { uri, text, .. } => {
                self.lines.push(format!("[resource {uri}]\n{text}"));
            }
            _ => self.lines.push("[content that is not text]".into()),
        }
    }
}
