//! The people that a conversation can speak of, from `people.tsv`. The user is nobody in this table.

use std::sync::LazyLock;

use regex::Regex;

use super::table::{compile, each, rows};
use super::{Fact, Person, Profile};

/// Whoever "he" or "she" is when nobody has been named.
pub(super) const SOMEONE: &str = "someone";

/// A way of being related to the user.
pub(super) struct Role {
    pub name: &'static str,
    /// What family history records, such as `sibling` for a sister.
    pub relation: &'static str,
    /// `he`, `she`, or empty if either can be meant.
    pub pronoun: &'static str,
    broader: &'static str,
    pub korean: &'static str,
    pub pattern: Regex,
}

pub(super) static ROLES: LazyLock<Vec<Role>> = LazyLock::new(|| {
    let role = |[name, relation, pronoun, broader, korean, pattern]: [_; 6]| Role {
        name,
        relation,
        pronoun,
        broader,
        korean,
        pattern: compile(pattern),
    };
    rows(include_str!("tables/people.tsv")).map(role).collect()
});

/// The role of a person whose name may begin with `older` or `younger`.
pub(super) fn role(person: &str) -> Option<&'static Role> {
    let name = person.rsplit(' ').next()?;
    ROLES.iter().find(|role| role.name == name)
}

/// Each profile with its person's name, beginning with the user's, which has none.
pub(super) fn profiles<'a>(
    user: &'a Profile,
    people: &'a [Person],
) -> impl Iterator<Item = (Option<&'a str>, &'a Profile)> {
    let others = people
        .iter()
        .map(|person| (Some(person.name.as_str()), &person.profile));
    std::iter::once((None, user)).chain(others)
}

/// Someone who has a profile.
pub(super) struct Known {
    name: String,
    age: Option<f64>,
}

impl Known {
    pub(super) fn all(people: &[Person]) -> Vec<Self> {
        let known = |person: &Person| Self {
            name: person.name.clone(),
            age: person.profile.named("age").and_then(Fact::number),
        };
        people.iter().map(known).collect()
    }

    pub(super) fn name(&self) -> &String {
        &self.name
    }
}

/// The one of the `known` people whom a general word such as "my child" means, or else that word.
pub(super) fn known_as(person: String, known: &[Known], in_focus: Option<&str>) -> String {
    if known.iter().any(|other| other.name == person) {
        return person;
    }
    let fits = |other: &&Known| is_narrower(&other.name, &person) && can_be(&person, other.age);
    let fitting: Vec<&Known> = known.iter().filter(fits).collect();
    let meant = match fitting[..] {
        [only] => Some(only),
        _ => fitting
            .into_iter()
            .find(|other| Some(other.name.as_str()) == in_focus),
    };
    meant.map_or(person, |other| other.name.clone())
}

/// Whether someone of this age can be called so.
pub(super) fn can_be(name: &str, age: Option<f64>) -> bool {
    name != "baby" || age.is_none_or(|years| years < 3.0)
}

/// Whether `narrow` can be a closer name for `broad`, as "son" is for "child" and "older son" for "son".
pub(super) fn is_narrower(narrow: &str, broad: &str) -> bool {
    narrow != broad
        && role(narrow)
            .is_some_and(|role| role.name == broad || each(role.broader).any(|name| name == broad))
}
