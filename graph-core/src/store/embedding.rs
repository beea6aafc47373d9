//! The parts of similarity search: the text of a value, its vector, and how alike two vectors are.

use async_trait::async_trait;
use serde_json::Value as Json;

use crate::error::NodeResult;

/// Turns texts into vectors, for similarity search. Implement it with `#[async_trait]`.
///
/// A [`Store`](crate::Store) calls it with the text of each value that is put, and with the text
/// given to [`Search::similar_to`](crate::store::Search::similar_to).
#[async_trait]
pub trait Embedder: Send + Sync + 'static {
    /// Returns one vector for each text, in the order of the texts.
    async fn embed(&self, texts: &[String]) -> NodeResult<Vec<Vec<f32>>>;
}

/// Returns the text that is embedded for a value: the strings in it, at any depth, one to a line.
/// Field names and empty strings are left out. With `fields`, so is all that lies outside them.
pub(super) fn text_to_embed(value: &Json, fields: Option<&[String]>) -> String {
    let mut strings = Vec::new();
    match fields {
        None => collect_strings(value, &mut strings),
        Some(fields) => {
            for path in fields {
                collect_strings_at(value, path, &mut strings);
            }
        }
    }
    strings.join("\n")
}

/// Follows a path such as `sections.title`, into each element of any list on the way.
fn collect_strings_at<'a>(value: &'a Json, path: &str, strings: &mut Vec<&'a str>) {
    if let Json::Array(elements) = value {
        for element in elements {
            collect_strings_at(element, path, strings);
        }
        return;
    }
    match path.split_once('.') {
        Some((name, rest)) => collect_strings_at(&value[name], rest, strings),
        None => collect_strings(&value[path], strings),
    }
}

fn collect_strings<'a>(value: &'a Json, strings: &mut Vec<&'a str>) {
    match value {
        Json::String(text) if !text.is_empty() => strings.push(text),
        Json::Array(elements) => {
            for element in elements {
                collect_strings(element, strings);
            }
        }
        Json::Object(fields) => {
            for field in fields.values() {
                collect_strings(field, strings);
            }
        }
        _ => {}
    }
}

/// Returns the cosine of the angle between two vectors, or `None` if it is not defined: their
/// lengths differ, or one is empty or zero.
pub(super) fn cosine_similarity(a: &[f32], b: &[f32]) -> Option<f32> {
    if a.len() != b.len() {
        return None;
    }
    let norms = (dot_product(a, a) * dot_product(b, b)).sqrt();
    let cosine = dot_product(a, b) / norms;
    cosine.is_finite().then_some(cosine)
}

/// Multiplies two vectors of one length. It keeps eight sums, since the compiler may not reorder
/// the additions of one, and so could not use vector instructions.
pub(super) fn dot_product(a: &[f32], b: &[f32]) -> f32 {
    let (a_chunks, a_rest) = a.as_chunks::<8>();
    let (b_chunks, b_rest) = b.as_chunks::<8>();
    let mut sums = [0.0; 8];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        for lane in 0..8 {
            sums[lane] += a[lane] * b[lane];
        }
    }
    let rest: f32 = a_rest.iter().zip(b_rest).map(|(x, y)| x * y).sum();
    sums.iter().sum::<f32>() + rest
}
