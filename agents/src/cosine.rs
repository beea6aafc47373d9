//! How alike two embeddings are.

use stepgraph::NodeResult;

/// Returns the cosine of two vectors, or 0 if it is negative.
pub(crate) fn cosine(a: &[f32], b: &[f32]) -> NodeResult<f64> {
    let cosine = dot(a, b) / (dot(a, a) * dot(b, b)).sqrt();
    if a.len() != b.len() || !cosine.is_finite() {
        return Err("the embedder's vectors are zero or differ in length".into());
    }
    Ok(cosine.clamp(0.0, 1.0))
}

fn dot(a: &[f32], b: &[f32]) -> f64 {
    let products = a.iter().zip(b).map(|(x, y)| f64::from(*x) * f64::from(*y));
    products.sum()
}
