//! Blood pressure classes and cardiovascular risk.

use super::knowledge::Lexicon;
use super::{Fact, Profile, Status, rule};

/// The phrase for a reading's class under the 2017 ACC/AHA guideline.
pub(super) fn pressure_class(high: f64, low: f64) -> &'static str {
    match () {
        () if high >= 180.0 || low >= 120.0 => "pressure_crisis",
        () if high >= 140.0 || low >= 90.0 => "pressure_stage_2",
        () if high >= 130.0 || low >= 80.0 => "pressure_stage_1",
        () if high >= 120.0 => "pressure_elevated",
        () => "pressure_normal",
    }
}

pub(super) fn factors<'p>(lexicon: &Lexicon, profile: &'p Profile) -> Vec<&'p Fact> {
    let rule = "age>=55|systolic>=130|diastolic>=80|hypertension|diabetes|hyperlipidemia|total cholesterol>=240\
        |ldl>=160|obesity|kidney disease|smoking|salty food|family:heart disease|family:stroke";
    let inactive = profile
        .named("exercise")
        .filter(|habit| habit.status == Status::Denied);
    rule::matches(lexicon, rule, &profile.facts)
        .into_iter()
        .flatten()
        .chain(inactive)
        .collect()
}

/// The ten-year risk in percent, or the names of the inputs that are missing. `None` for the people
/// whom the equation does not cover: under 30, over 74, or with cardiovascular disease.
pub(super) fn framingham(lexicon: &Lexicon, profile: &Profile) -> Option<Result<f64, Vec<String>>> {
    let has = |rule| !rule::matches(lexicon, rule, &profile.facts).is_empty();
    if has("age<30|age>=75|coronary artery disease|heart failure|stroke") {
        return None;
    }
    let inputs = [
        "age",
        "total cholesterol",
        "hdl",
        "blood pressure",
        "sex",
        "smoking",
    ];
    let missing: Vec<_> = inputs
        .iter()
        .filter(|name| profile.named(name).is_none())
        .map(|&name| name.into())
        .collect();
    if !missing.is_empty() {
        return Some(Err(missing));
    }
    let number = |name| {
        profile
            .named(name)
            .and_then(|fact| fact.pressure().map(|(high, _)| high).or(fact.number()))
    };
    let [age, total, hdl, systolic] = [
        number("age")?,
        number(inputs[1])?,
        number("hdl")?,
        number(inputs[3])?,
    ]
    .map(f64::ln);
    let (treated, smokes, diabetic) = (
        has("blood pressure medicine"),
        f64::from(has("smoking")),
        f64::from(has("diabetes")),
    );
    // D'Agostino and others, Circulation 2008;117:743, the general cardiovascular model.
    let (sum, mean, survival): (f64, f64, f64) = if has("male") {
        let pressure = if treated { 1.99881 } else { 1.93303 } * systolic;
        (
            3.06117 * age + 1.12370 * total - 0.93263 * hdl
                + pressure
                + 0.65451 * smokes
                + 0.57367 * diabetic,
            23.9802,
            0.88936,
        )
    } else {
        let pressure = if treated { 2.82263 } else { 2.76157 } * systolic;
        (
            2.32888 * age + 1.20904 * total - 0.70833 * hdl
                + pressure
                + 0.52873 * smokes
                + 0.69154 * diabetic,
            26.1931,
            0.95012,
        )
    };
    Some(Ok(100.0 * (1.0 - survival.powf((sum - mean).exp()))))
}
