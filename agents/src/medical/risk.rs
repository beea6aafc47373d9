//! Blood pressure classes and cardiovascular risk.

use super::knowledge::Lexicon;
use super::read::MEASURES;
use super::{Fact, Profile, Status, rule};

/// The facts that raise cardiovascular risk, as a rule of `rule.rs`.
const RISK_FACTORS: &str = "age>=55|systolic>=130|diastolic>=80|hypertension|diabetes\
    |hyperlipidemia|total cholesterol>=240|ldl>=160|obesity|kidney disease|smoking|salty food\
    |family:heart disease|family:stroke";

/// The people whom the Framingham equation does not cover.
const NOT_COVERED: &str = "age<30|age>=75|coronary artery disease|heart failure|stroke";

/// The facts that the equation needs, in the order of asking.
const INPUTS: [&str; 6] = [
    "age",
    "total cholesterol",
    "hdl",
    "blood pressure",
    "sex",
    "smoking",
];

/// The general cardiovascular model for one sex, from D'Agostino and others, Circulation
/// 2008;117:743. The coefficients of age, cholesterol and pressure apply to their logarithms.
struct Model {
    age: f64,
    total_cholesterol: f64,
    hdl: f64,
    untreated_systolic: f64,
    treated_systolic: f64,
    smoking: f64,
    diabetes: f64,
    /// The study population's mean of the weighted sum.
    mean_sum: f64,
    /// The share of people with that mean who have no event in ten years.
    baseline_survival: f64,
}

const MEN: Model = Model {
    age: 3.06117,
    total_cholesterol: 1.12370,
    hdl: -0.93263,
    untreated_systolic: 1.93303,
    treated_systolic: 1.99881,
    smoking: 0.65451,
    diabetes: 0.57367,
    mean_sum: 23.9802,
    baseline_survival: 0.88936,
};

const WOMEN: Model = Model {
    age: 2.32888,
    total_cholesterol: 1.20904,
    hdl: -0.70833,
    untreated_systolic: 2.76157,
    treated_systolic: 2.82263,
    smoking: 0.52873,
    diabetes: 0.69154,
    mean_sum: 26.1931,
    baseline_survival: 0.95012,
};

/// The phrase for a reading's class under the 2017 ACC/AHA guideline.
pub(super) fn pressure_class(systolic: f64, diastolic: f64) -> &'static str {
    if systolic >= 180.0 || diastolic >= 120.0 {
        "pressure_crisis"
    } else if systolic >= 140.0 || diastolic >= 90.0 {
        "pressure_stage_2"
    } else if systolic >= 130.0 || diastolic >= 80.0 {
        "pressure_stage_1"
    } else if systolic >= 120.0 {
        "pressure_elevated"
    } else {
        "pressure_normal"
    }
}

/// The profile's cardiovascular risk factors.
pub(super) fn factors<'p>(lexicon: &Lexicon, profile: &'p Profile) -> Vec<&'p Fact> {
    let mut factors = rule::matches(lexicon, RISK_FACTORS, &profile.facts).concat();
    // A rule matches only what holds, and this factor is an absence.
    if let Some(exercise) = profile.named("exercise")
        && exercise.status == Status::Denied
    {
        factors.push(exercise);
    }
    factors
}

/// The ten-year risk in percent, or the names of the inputs that are missing. `None` for the people
/// whom the equation does not cover: under 30, over 74, or with cardiovascular disease.
pub(super) fn framingham(lexicon: &Lexicon, profile: &Profile) -> Option<Result<f64, Vec<String>>> {
    let has = |rule| !rule::matches(lexicon, rule, &profile.facts).is_empty();
    if has(NOT_COVERED) {
        return None;
    }
    let missing: Vec<String> = INPUTS
        .into_iter()
        .filter(|name| profile.named(name).is_none())
        .map(String::from)
        .collect();
    if !missing.is_empty() {
        return Some(Err(missing));
    }

    let age = profile.named("age")?.number()?;
    let total_cholesterol = profile.named("total cholesterol")?.number()?;
    let hdl = profile.named("hdl")?.number()?;
    let (systolic, _) = profile.named("blood pressure")?.pressure()?;
    let model = if has("male") { MEN } else { WOMEN };
    let systolic_weight = if has("blood pressure medicine") {
        model.treated_systolic
    } else {
        model.untreated_systolic
    };
    let mut sum = model.age * age.ln()
        + model.total_cholesterol * total_cholesterol.ln()
        + model.hdl * hdl.ln()
        + systolic_weight * systolic.ln();
    if has("smoking") {
        sum += model.smoking;
    }
    if has("diabetes") {
        sum += model.diabetes;
    }
    let survival = model.baseline_survival.powf((sum - model.mean_sum).exp());
    Some(Ok(100.0 * (1.0 - survival)))
}

/// Whether the fact is a reading outside its usual range.
pub(super) fn is_abnormal(reading: &Fact) -> bool {
    if let Some((systolic, diastolic)) = reading.pressure() {
        return !(100.0..130.0).contains(&systolic) || diastolic >= Some(85.0);
    }
    let measure = MEASURES.iter().find(|measure| measure.name == reading.name);
    let usual = measure.and_then(|measure| measure.usual.as_ref());
    usual
        .zip(reading.number())
        .is_some_and(|(usual, value)| !usual.contains(&value))
}
