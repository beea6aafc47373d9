//! Tests that values survive encoding and export, and that deep ones are refused.

use std::collections::{BTreeMap, HashMap};

use proptest::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::*;
use crate::test_support::seeded;

/// Uses the serde features that need a self-describing format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type")]
enum Shape {
    Named {
        name: String,
        #[serde(flatten)]
        rest: BTreeMap<String, Json>,
    },
    Nothing,
}

fn any_json() -> impl Strategy<Value = Json> {
    let leaf = prop_oneof![
        Just(Json::Null),
        any::<bool>().prop_map(Json::from),
        any::<i64>().prop_map(Json::from),
        any::<u64>().prop_map(Json::from),
        any::<f64>().prop_map(Json::from),
        any::<String>().prop_map(Json::from),
    ];
    leaf.prop_recursive(4, 48, 20, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..20).prop_map(Json::from),
            prop::collection::btree_map(any::<String>(), inner, 0..20)
                .prop_map(|m| m.into_iter().collect()),
        ]
    })
}

/// Returns a number inside `depth` lists.
fn as_subgraph(depth: usize) -> Json {
    let mut json = json!(1);
    for _ in 0..depth {
        json = Json::Array(vec![json]);
    }
    json
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn values_come_back_as_they_went(json in any_json(), keyed: BTreeMap<(u8, i128), Vec<u8>>) {
        let shape = Shape::Named { name: "\0".into(), rest: [("x".into(), json.clone())].into() };
        let given = (shape, Shape::Nothing, keyed);
        prop_assert_eq!(Value::encode(&given)?.decode::<(Shape, Shape, BTreeMap<_, _>)>()?, given);
        prop_assert_eq!(Value::encode(&json)?.to_json(), json);
    }

    #[test]
    fn exports_are_exact(json in any_json(), keyed: BTreeMap<u32, f32>) {
        for value in [Value::encode(&json)?, Value::encode(&keyed)?] {
            prop_assert_eq!(serde_json::from_str::<Value>(&serde_json::to_string(&value)?)?, value);
        }
    }

    #[test]
    fn lists_split_and_join(items in prop::collection::vec(any_json(), 0..20)) {
        let whole = Value::encode(&items)?;
        prop_assert_eq!(Value::list(&whole.items().unwrap()), whole);
    }
}

#[test]
fn what_is_written_can_be_read_and_deeper_values_are_refused() {
    let deepest = Value::encode(&as_subgraph(MAX_DEPTH)).unwrap();
    assert_eq!(deepest.decode::<Json>().unwrap(), as_subgraph(MAX_DEPTH));
    assert_eq!(
        Value::encode(&as_subgraph(MAX_DEPTH + 1))
            .unwrap_err()
            .kind(),
        ErrorKind::TooLarge
    );
}

#[test]
fn an_endless_value_does_not_overflow_the_stack() {
    struct Endless;
    impl Serialize for Endless {
        fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            [Endless].serialize(serializer)
        }
    }
    assert_eq!(
        Value::encode(&Endless).unwrap_err().kind(),
        ErrorKind::TooLarge
    );
}

#[test]
fn hash_maps_compare_equal_in_any_order() {
    // Each new `HashMap` has its own random order.
    let encode_new_map = || {
        let map: HashMap<_, _> = (0..50).map(|n| (n, n)).collect();
        Value::encode(&[map]).unwrap()
    };
    assert_eq!(encode_new_map().canonical(), encode_new_map().canonical());
}

#[test]
fn a_round_trip_refuses_a_type_that_cannot_read_what_it_writes() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Cart {
        #[serde(skip_serializing_if = "Vec::is_empty")]
        items: Vec<u8>,
    }
    let full = Cart { items: vec![1] };
    let (encoded, copy) = Value::round_trip(&full).unwrap();
    assert_eq!(encoded.to_json(), json!({"items": [1]}));
    assert_eq!(copy, full);

    let error = Value::round_trip(&Cart { items: vec![] }).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidValue);
    assert!(error.to_string().contains("Cart` does not read back"));
}
