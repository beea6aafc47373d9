//! Tests that values survive encoding and export, and that deep ones are refused.

use std::collections::{BTreeMap, HashMap};
use std::ffi::CString;

use proptest::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::scan::MAX_DEPTH;
use super::*;
use crate::error::ErrorKind;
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

/// Has every kind of value that serde knows, except those that format 1 could not tell apart.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Sample {
    Unit,
    UnitStruct(Marker),
    Newtype(Option<i64>),
    Tuple(u64, f32, char, CString),
    Struct { shape: Shape, inner: Vec<Sample> },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Marker;

fn any_sample() -> impl Strategy<Value = Sample> {
    // A shift spreads the numbers over every width.
    let signed = (any::<i64>(), 0..64).prop_map(|(number, shift)| number >> shift);
    let unsigned = (any::<u64>(), 0..64).prop_map(|(number, shift)| number >> shift);
    let leaf = prop_oneof![
        Just(Sample::Unit),
        Just(Sample::UnitStruct(Marker)),
        prop::option::of(signed).prop_map(Sample::Newtype),
        (unsigned, any::<(f32, char, CString)>())
            .prop_map(|(a, (b, c, d))| Sample::Tuple(a, b, c, d)),
    ];
    // `flatten` makes a map whose length is not known in advance.
    (prop::collection::vec(leaf, 0..20), 0..20).prop_map(|(inner, length)| {
        let rest = (0..length).map(|n| (format!("k{n}"), json!([n]))).collect();
        let name = String::new();
        let shape = Shape::Named { name, rest };
        Sample::Struct { shape, inner }
    })
}

/// Encodes a value as release 1 did.
fn in_format_1<T: Serialize>(value: &T) -> Value {
    let mut bytes = Vec::new();
    let mut serializer = rmp_serde::Serializer::new(&mut bytes)
        .with_struct_map()
        .with_human_readable();
    value.serialize(&mut serializer).unwrap();
    Value::from_bytes(&bytes).unwrap()
}

fn any_wide_integers() -> impl Strategy<Value = (u128, i128)> {
    (any::<(u128, i128)>(), 0..128).prop_map(|((a, b), shift)| (a >> shift, b >> shift))
}

/// Requires that a value has this JSON, and comes back both from its bytes and from the JSON.
#[track_caller]
fn assert_json<T: Data + PartialEq + std::fmt::Debug>(value: T, json: Json) {
    let (encoded, copy) = Value::round_trip(&value).unwrap();
    assert_eq!(copy, value);
    assert_eq!(encoded.to_json(), json);
    assert_eq!(from_json::<T>(json).unwrap(), value);
    let exported = serde_json::to_string(&encoded).unwrap();
    assert_eq!(serde_json::from_str::<Value>(&exported).unwrap(), encoded);
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn plain_values_have_the_bytes_of_format_1_and_the_json_of_serde_json(sample in any_sample()) {
        let (encoded, copy) = Value::round_trip(&sample)?;
        prop_assert_eq!(encoded.bytes(), in_format_1(&sample).bytes().to_vec());
        prop_assert_eq!(&copy, &sample);
        prop_assert_eq!(&from_json::<Sample>(encoded.to_json())?, &sample);
        prop_assert_eq!(from_json::<Sample>(serde_json::to_value(&sample)?)?, sample);
    }

    #[test]
    fn wide_integers_read_from_either_format_and_from_json(numbers in any_wide_integers()) {
        let given = BTreeMap::from([(numbers.0, numbers), (u128::MAX, (0, i128::MIN))]);
        let (encoded, copy) = Value::round_trip(&given)?;
        prop_assert_eq!(&copy, &given);
        prop_assert_eq!(&in_format_1(&given).decode::<BTreeMap<_, _>>()?, &given);
        prop_assert_eq!(in_format_1(&given).canonical(), encoded.canonical());
        prop_assert_eq!(from_json::<BTreeMap<_, _>>(encoded.to_json())?, given);
    }
}

#[test]
fn json_means_what_the_typed_value_means() {
    #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
    enum Seat {
        Any,
        Row(u8),
    }
    assert_json((5_u128, -5_i128), json!([5, -5]));
    assert_json(i128::from(u64::MAX), json!(u64::MAX));
    assert_json(1_u128 << 64, json!("18446744073709551616"));
    assert_json(-1_i128 << 64, json!("-18446744073709551616"));
    // A `CString` is a byte string, and this one is as long as a 128-bit integer.
    assert_json(CString::new([1; 16]).unwrap(), json!(vec![1; 16]));
    assert_json(Marker, json!([]));

    fn keyed<K: Ord>(keys: impl IntoIterator<Item = K>) -> BTreeMap<K, u8> {
        keys.into_iter().zip(0..).collect()
    }
    assert_json(keyed([-1, 2]), json!({"-1": 0, "2": 1}));
    assert_json(keyed([true]), json!({"true": 0}));
    assert_json(keyed([(1, 'a')]), json!({"[1,\"a\"]": 0}));
    assert_json(keyed([None, Some(1)]), json!({"null": 0, "1": 1}));
    assert_json(keyed([CString::from(c"a")]), json!({"[97]": 0}));
    assert_json(
        keyed([Seat::Any, Seat::Row(3)]),
        json!({"Any": 0, "{\"Row\":3}": 1}),
    );
    assert_json(
        keyed(["[1]", "null"].map(String::from)),
        json!({"[1]": 0, "null": 1}),
    );
}

#[test]
fn json_that_does_not_fit_is_refused() {
    assert!(from_json::<u128>(json!(-1)).is_err());
    assert!(from_json::<u128>(json!("-1")).is_err());
    // JSON text with this many digits has been rounded to a float.
    assert!(from_json::<u128>(json!(2e19)).is_err());
    assert!(from_json::<u64>(json!("5")).is_err());
    assert!(from_json::<(u8, u8)>(json!([1, 2, 3])).is_err());
    assert!(from_json::<BTreeMap<(u8, u8), u8>>(json!({"[1,": 0})).is_err());
    assert!(Value::encode(&-1).unwrap().decode::<u128>().is_err());
}

#[test]
fn some_of_a_null_stays_apart_from_none() {
    /// serde buffers the fields of such an enum before it knows their types.
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(tag = "type")]
    enum Tagged {
        Patch { name: Option<Option<String>> },
    }
    let nested = [None, Some(None), Some(Some(None)), Some(Some(Some(())))];
    let patch = Tagged::Patch { name: Some(None) };
    let given = (nested, Some(Json::Null), patch, Some(7));
    let (encoded, copy) = Value::round_trip(&given).unwrap();
    assert_eq!(copy, given);

    let old = in_format_1(&given);
    assert_eq!(encoded.to_json(), old.to_json());
    assert_eq!(encoded.decode::<Json>().unwrap(), old.to_json());
    assert_eq!(encoded.canonical(), old.canonical());
    assert_ne!(encoded.with_sorted_maps(), old.with_sorted_maps());
    let old_null = in_format_1(&Some(Json::Null));
    assert_eq!(old_null.decode::<Option<Json>>().unwrap(), None);
}

#[test]
fn a_types_own_extension_is_kept_unless_its_number_is_taken() {
    let extension = rmpv::Value::Ext(7, vec![1, 2, 3]);
    let (encoded, copy) = Value::round_trip(&extension).unwrap();
    assert_eq!(encoded.bytes(), in_format_1(&extension).bytes());
    assert_eq!(copy, extension);
    assert!(Value::encode(&rmpv::Value::Ext(101, vec![1])).is_err());
}

#[test]
fn a_wrongly_announced_length_is_corrected() {
    struct Miscounted;
    impl Serialize for Miscounted {
        fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            use serde::ser::SerializeSeq;
            let mut list = serializer.serialize_seq(Some(100))?;
            list.serialize_element(&1)?;
            list.end()
        }
    }
    let encoded = Value::encode(&(Miscounted, 2)).unwrap();
    assert_eq!(encoded, Value::encode(&([1], 2)).unwrap());
}

#[test]
fn variants_count_towards_the_depth_as_stored_bytes_do() {
    #[derive(Serialize)]
    enum Chain {
        End,
        Newtype(Box<Chain>),
        Struct { next: Box<Chain> },
    }
    let mut chain = Chain::End;
    for _ in 0..MAX_DEPTH / 2 {
        let next = Box::new(chain);
        chain = Chain::Struct { next };
    }
    let deepest = Value::encode(&chain).unwrap();
    assert!(Value::from_bytes(deepest.bytes()).is_some());
    assert!(Value::from_bytes(Value::list(&[deepest]).bytes()).is_none());
    let error = Value::encode(&Chain::Newtype(Box::new(chain))).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::TooLarge);
}
