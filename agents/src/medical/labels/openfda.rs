//! openFDA's drug labels, in JSON.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use stepgraph::NodeResult;

use super::document::{Batch, Document};
use super::tables::SECTIONS;

/// A label's members, unparsed, since most of a label is tables and studies that are not kept.
pub(in crate::medical) type Record<'a> = BTreeMap<String, &'a RawValue>;

/// The member `openfda`, which FDA fills in only for products that it can match with its registers.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Product {
    generic_name: Texts,
    brand_name: Texts,
    substance_name: Texts,
    route: Texts,
    product_type: Texts,
    product_ndc: Texts,
    application_number: Texts,
    pharm_class_epc: Texts,
}

/// openFDA writes every value as a list of texts. Tools that export it often write the one text.
#[derive(Default, Deserialize)]
#[serde(untagged)]
enum Texts {
    Several(Vec<String>),
    One(String),
    #[default]
    Null,
}

impl Texts {
    fn into_vec(self) -> Vec<String> {
        let mut texts = match self {
            Self::Several(texts) => texts,
            Self::One(text) => vec![text],
            Self::Null => Vec::new(),
        };
        texts.retain(|text| !text.trim().is_empty());
        texts
    }

    fn into_first(self) -> String {
        let texts = self.into_vec();
        texts.first().map_or("", |text| text.trim()).into()
    }
}

pub(in crate::medical) fn read(records: Vec<Record<'_>>) -> NodeResult<Batch> {
    let mut batch = Batch::default();
    for (index, record) in records.iter().enumerate() {
        match document(record) {
            Ok(document) => batch.add(document),
            Err(cause) => return Err(format!("label {}: {cause}", index + 1).into()),
        }
    }
    batch.finish()
}

fn document(record: &Record<'_>) -> Result<Document, String> {
    let product: Product = member(record, "openfda")?;
    let is_over_the_counter = product.product_type.into_first().contains("OTC");
    let is_listed = !product.product_ndc.into_vec().is_empty();
    let has_application = !product.application_number.into_vec().is_empty();
    let mut document = Document {
        generic_name: product.generic_name.into_first(),
        brand: product.brand_name.into_first(),
        ingredients: product.substance_name.into_vec(),
        is_over_the_counter,
        is_unapproved: is_over_the_counter && is_listed && !has_application,
        ..Document::default()
    };
    for route in product.route.into_vec() {
        document.add_route(&route);
    }
    for class in product.pharm_class_epc.into_vec() {
        document
            .classes
            .push(class.trim_end_matches(" [EPC]").into());
    }
    for section in SECTIONS.iter() {
        let parts: Texts = member(record, section.name)?;
        document
            .sections
            .insert(section.name, parts.into_vec().join("\n"));
    }
    Ok(document)
}

/// The default if the member is missing or null.
fn member<T: Default + DeserializeOwned>(record: &Record<'_>, name: &str) -> Result<T, String> {
    let Some(raw) = record.get(name) else {
        return Ok(T::default());
    };
    match serde_json::from_str::<Option<T>>(raw.get()) {
        Ok(value) => Ok(value.unwrap_or_default()),
        Err(_) => Err(format!("its `{name}` does not have openFDA's form")),
    }
}
