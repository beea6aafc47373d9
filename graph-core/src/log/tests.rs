//! The stored bytes of records: they stay as they are, and damaged ones cannot harm a reader.

use proptest::prelude::*;

use super::fold::Fold;
use super::sample_records::{format_1_samples, samples, samples_with_other_tags};
use crate::error::ErrorKind;
use crate::record::{self, Claim, CommitCause, Durability, MAX_RECORD, Record};
use crate::test_support::{pinned, seeded};

fn sealed(record: &Record) -> Vec<u8> {
    let mut bytes = Vec::new();
    record::seal(record, 7, MAX_RECORD, &mut bytes).unwrap();
    bytes
}

#[test]
fn the_bytes_of_format_1_are_still_read() {
    let read: Vec<Record> = include_str!("format-1.hex")
        .lines()
        .map(|line| record::unseal(&hex::decode(line).unwrap(), 7).unwrap())
        .collect();
    assert_eq!(read, format_1_samples());
}

#[test]
fn a_field_or_variant_of_a_later_version_is_refused_as_newer() {
    let mut later_field = sealed(&Record::Claim(Claim::default()));
    later_field.insert(later_field.len() - 1, 200);
    let mut later_variant = sealed(&Record::Reported);
    *later_variant.last_mut().unwrap() = 200;
    for mut bytes in [later_field, later_variant] {
        record::reseal(&mut bytes, 7);
        let error = record::unseal::<Record>(&bytes, 7).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NewerFormat);
    }
}

pub(crate) fn check_pinned_records() {
    pinned::check("records.hex", &samples());
    pinned::check("records-with-other-tags.hex", &samples_with_other_tags());
    // A record leaves these out, since they are the defaults of their fields.
    pinned::check("default-cause.hex", &[CommitCause::Step]);
    pinned::check("default-durability.hex", &[Durability::EveryStep]);
}

#[test]
fn every_record_is_read_back_from_its_bytes_and_from_an_export() {
    for record in [samples(), samples_with_other_tags()].concat() {
        assert_eq!(
            record::unseal::<Record>(&sealed(&record), 7).unwrap(),
            record
        );
        let exported = serde_json::to_string(&record).unwrap();
        assert_eq!(serde_json::from_str::<Record>(&exported).unwrap(), record);
    }
}

#[test]
fn every_flipped_bit_and_every_cut_is_damage() {
    let kind = |bytes: &[u8], number| record::unseal::<Record>(bytes, number).unwrap_err().kind();
    for bytes in samples().iter().map(sealed) {
        assert_eq!(
            kind(&bytes, 8),
            ErrorKind::Damaged,
            "a record in the wrong place"
        );
        for bit in 0..bytes.len() * 8 {
            let mut flipped = bytes.clone();
            flipped[bit / 8] ^= 1 << (bit % 8);
            assert_eq!(
                [kind(&flipped, 7), kind(&bytes[..bit / 8], 7)],
                [ErrorKind::Damaged; 2]
            );
        }
        let mut newer = bytes;
        newer[0] += 1;
        record::reseal(&mut newer, 7);
        assert_eq!(kind(&newer, 7), ErrorKind::NewerFormat);
    }
}

proptest! {
    #![proptest_config(seeded(std::env::var("STEPGRAPH_FUZZ_CASES").map_or(3000, |cases| cases.parse().unwrap())))]

    /// Alters a record behind a valid checksum. It must be refused, or fold and be stored again intact.
    #[test]
    fn fuzzed_records_never_panic(
        which: prop::sample::Index,
        edits in prop::collection::vec((any::<prop::sample::Index>(), prop_oneof![any::<u8>(), 0..4_u8, 251..=255_u8], 0..8_u8), 1..4),
    ) {
        static SAMPLES: std::sync::LazyLock<Vec<Record>> = std::sync::LazyLock::new(samples);
        let mut records = SAMPLES.clone();
        let which = which.index(records.len());
        let mut bytes = sealed(&records[which]);
        for (at, byte, how) in edits {
            let at = at.index(bytes.len());
            match how {
                0 => bytes.insert(at, byte),
                1 => drop(bytes.remove(at)),
                _ => bytes[at] = byte,
            }
        }
        record::reseal(&mut bytes, 7);
        let Ok(altered) = record::unseal::<Record>(&bytes, 7) else { return Ok(()) };
        prop_assert_eq!(&record::unseal::<Record>(&sealed(&altered), 7)?, &altered);
        records[which] = altered;
        let mut fold = Fold::default();
        for (number, record) in (0..).zip(records) {
            if let Err(error) = fold.apply(number, record) {
                prop_assert_eq!(error.kind(), ErrorKind::Damaged);
            }
            prop_assert!(crate::state::Values::from(fold.values()).to_json().is_object());
        }
    }
}
