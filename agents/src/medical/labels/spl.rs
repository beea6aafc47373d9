//! DailyMed's labels, in HL7's Structured Product Labeling (SPL), which is XML.

use std::fmt::Display;

use quick_xml::XmlVersion;
use quick_xml::events::{BytesStart, Event};
use stepgraph::NodeResult;

use super::document::{Batch, Document, ITEM_MARK, Publisher, TITLE_MARK};
use super::tables::SECTIONS;

/// How deep elements may nest. Real labels reach about 20.
const MAX_DEPTH: usize = 100;

/// The LOINC code of a document that labels a non-prescription drug.
const OVER_THE_COUNTER: &str = "34390-5";

pub(in crate::medical) fn read(xml: &str) -> NodeResult<Batch> {
    let mut events = quick_xml::Reader::from_str(xml);
    events.config_mut().expand_empty_elements = true;
    let mut reader = Reader::default();
    loop {
        match events.read_event().map_err(malformed)? {
            Event::Start(tag) => reader.start(&tag)?,
            Event::End(_) => reader.end(),
            Event::Text(text) => reader.add_text(&text),
            Event::CData(text) => reader.add_text(&text),
            Event::GeneralRef(name) => {
                let reference = format!("&{};", &*name);
                reader.add_text(&quick_xml::escape::unescape(&reference).map_err(malformed)?);
            }
            Event::Eof => break,
            _ => {}
        }
    }
    if !reader.path.is_empty() {
        return Err(malformed("it is cut short").into());
    }
    reader.batch.finish()
}

fn malformed(error: impl Display) -> String {
    format!("it is not well-formed XML ({error})")
}

/// The elements that matter to the reader.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Element {
    Document,
    Section,
    Title,
    Text,
    /// A paragraph, a list, a table or a caption.
    Block,
    Item,
    Row,
    Cell,
    Product,
    Generic,
    ActiveIngredient,
    Substance,
    Name,
    /// A footnote or a picture's name, which would break into a sentence.
    Aside,
    Other,
}

struct OpenSection {
    /// openFDA's name, if it is a section that is kept.
    name: Option<&'static str>,
    text: String,
}

#[derive(Default)]
struct Reader {
    batch: Batch,
    document: Document,
    /// The open elements and the open sections, the outermost first.
    path: Vec<Element>,
    sections: Vec<OpenSection>,
    /// The text of the `<name>` that is open.
    name: String,
}

impl Reader {
    fn start(&mut self, tag: &BytesStart<'_>) -> NodeResult<()> {
        let local_name = tag.local_name();
        let name: &str = local_name.as_ref();
        if self.path.is_empty() && name != "document" {
            return Err("it is XML, but not a label in DailyMed's SPL".into());
        }
        if self.path.len() == MAX_DEPTH {
            return Err(format!("its elements nest more than {MAX_DEPTH} deep").into());
        }
        let element = match name {
            "document" if self.path.is_empty() => Element::Document,
            "section" => Element::Section,
            "title" => Element::Title,
            "text" => Element::Text,
            "paragraph" | "list" | "table" | "caption" | "br" => Element::Block,
            "item" => Element::Item,
            "tr" => Element::Row,
            "td" | "th" => Element::Cell,
            "manufacturedProduct" | "manufacturedMedicine" => Element::Product,
            "genericMedicine" => Element::Generic,
            "activeIngredient" => Element::ActiveIngredient,
            "ingredient" if attribute(tag, "classCode")?.starts_with("ACTI") => {
                Element::ActiveIngredient
            }
            "ingredientSubstance" | "activeIngredientSubstance" => Element::Substance,
            "name" => Element::Name,
            "footnote" | "observationMedia" => Element::Aside,
            _ => Element::Other,
        };
        match name {
            "code" => self.read_code(tag)?,
            "routeCode" => self.document.add_route(&attribute(tag, "displayName")?),
            "section" => self.sections.push(OpenSection {
                name: None,
                text: String::new(),
            }),
            "name" => self.name.clear(),
            "suffix" => self.add_text(" "),
            // Without it, 10<sup>9</sup> would read as 109.
            "sup" => self.add_text("^"),
            _ => self.separate(element, true),
        }
        self.path.push(element);
        Ok(())
    }

    fn read_code(&mut self, tag: &BytesStart<'_>) -> NodeResult<()> {
        match self.path.last() {
            Some(Element::Document) => {
                self.document.is_over_the_counter = attribute(tag, "code")? == OVER_THE_COUNTER;
            }
            Some(Element::Section) => {
                let code = attribute(tag, "code")?;
                let known = SECTIONS.iter().find(|section| section.loinc == code);
                if let Some(section) = self.sections.last_mut() {
                    section.name = known.map(|known| known.name);
                }
            }
            // The kind of approval, such as "NDA" or "unapproved homeopathic".
            _ if tag.contains("homeopathic") => self.document.is_unapproved = true,
            _ => {}
        }
        Ok(())
    }

    fn end(&mut self) {
        match self.path.pop() {
            Some(Element::Document) => {
                let mut document = std::mem::take(&mut self.document);
                document.publisher = Publisher::DailyMed;
                self.batch.add(document);
            }
            Some(Element::Section) => self.end_section(),
            Some(Element::Name) => self.end_name(),
            Some(element) => self.separate(element, false),
            None => {}
        }
    }

    /// A section's text also belongs to the sections around it, as it does in openFDA.
    fn end_section(&mut self) {
        let Some(section) = self.sections.pop() else {
            return;
        };
        if let Some(name) = section.name {
            let text = self.document.sections.entry(name).or_default();
            // A section within one of the same name would otherwise be kept twice.
            if !self.sections.iter().any(|outer| outer.name == Some(name)) {
                text.push_str(&section.text);
            }
        }
        if let Some(outer) = self.sections.last_mut() {
            outer.text.push_str(&section.text);
        }
    }

    fn end_name(&mut self) {
        let name = self.name.split_whitespace().collect::<Vec<_>>().join(" ");
        let document = &mut self.document;
        match self.path[..] {
            _ if name.is_empty() => {}
            [.., Element::Product] if document.brand.is_empty() => document.brand = name,
            [.., Element::Generic] if document.generic_name.is_empty() => {
                document.generic_name = name
            }
            [.., Element::ActiveIngredient, Element::Substance] => document.ingredients.push(name),
            _ => {}
        }
    }

    /// Writes what sets an element off from its neighbours. A table's row is one line.
    fn separate(&mut self, element: Element, is_start: bool) {
        let Some(OpenSection { text, .. }) = self.sections.last_mut() else {
            return;
        };
        let is_inline = || {
            let one_line = [Element::Cell, Element::Item, Element::Title];
            self.path.iter().any(|open| one_line.contains(open))
        };
        match element {
            Element::Title if is_start => text.extend(['\n', TITLE_MARK]),
            Element::Item if is_start && self.path.contains(&Element::Cell) => text.push_str("; "),
            Element::Item if is_start => text.extend(['\n', ITEM_MARK]),
            Element::Cell if is_start && !text.ends_with('\n') => text.push_str(" | "),
            Element::Block if is_inline() => text.push(' '),
            Element::Title | Element::Text | Element::Block | Element::Row => text.push('\n'),
            _ => {}
        }
    }

    fn add_text(&mut self, text: &str) {
        if self.path.contains(&Element::Aside) {
            return;
        }
        let holders = [
            Element::Name,
            Element::Title,
            Element::Text,
            Element::Section,
        ];
        let holder = self.path.iter().rev().find(|open| holders.contains(open));
        match (holder, self.sections.last_mut()) {
            (Some(Element::Name), _) => self.name.push_str(text),
            (Some(Element::Title | Element::Text), Some(section)) => {
                // The lines of the XML mean nothing, and those of the section do.
                for (index, line) in text.split(['\n', '\r']).enumerate() {
                    if index == 0 {
                        section.text.push_str(line);
                        continue;
                    }
                    if !section.text.ends_with([' ', '\n']) {
                        section.text.push(' ');
                    }
                    section.text.push_str(line.trim_start());
                }
            }
            _ => {}
        }
    }
}

/// Empty if the tag lacks it.
fn attribute(tag: &BytesStart<'_>, name: &str) -> NodeResult<String> {
    let Some(found) = tag.try_get_attribute(name).map_err(malformed)? else {
        return Ok(String::new());
    };
    let value = found.normalized_value(XmlVersion::Implicit1_0);
    Ok(value.map_err(malformed)?.trim().into())
}
