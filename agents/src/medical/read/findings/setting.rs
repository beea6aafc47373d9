//! Whether something is happening to someone now, or is past, supposed, a story or a figure of speech.
//!
//! A missed danger is the worse error, so anything doubtful is happening.

use std::ops::Range;

use super::korean;
use super::parts::Parts;
use crate::assistants::text::is_hangul;
use crate::medical::table::{is, pattern};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::medical::read) enum Setting {
    Happening,
    Past,
    /// In a supposition or a general question.
    Supposed,
    /// In a film, a lesson or the like.
    Story,
    Figurative,
}

/// How far a cue is looked for, in bytes. It keeps the work linear in a long message.
const REACH: usize = 600;

impl Parts<'_> {
    pub(in crate::medical::read) fn setting(&self, range: &Range<usize>) -> Setting {
        if self.is_in_a_story(range) {
            Setting::Story
        } else if self.is_supposed(range) {
            Setting::Supposed
        } else if self.is_past(range) {
            Setting::Past
        } else if self.is_a_figure_of_speech(range) {
            Setting::Figurative
        } else {
            Setting::Happening
        }
    }

    /// Talk of suicide is set aside on fewer grounds. "How many would it take to kill myself?" is no general question.
    pub(super) fn setting_of_suicide(&self, range: &Range<usize>) -> Setting {
        let sentence = self.text.sentence(range);
        let is_own = is("about_oneself", &self.text.plain[sentence.clone()]);
        let is_in_a_story = self.has("story", range.start.saturating_sub(REACH)..sentence.end);
        match self.setting(range) {
            Setting::Figurative if !self.has("jest", sentence) => Setting::Happening,
            Setting::Supposed if is_own => Setting::Happening,
            Setting::Story if is_own && !is_in_a_story => Setting::Happening,
            setting => setting,
        }
    }

    /// Whether the message goes on to say that all is well, and leaves it at that.
    pub(super) fn ends_well(&self, range: &Range<usize>) -> bool {
        let plain = &self.text.plain;
        let later = &plain[range.end..plain.floor_char_boundary(range.end + REACH)];
        let Some(well) = pattern("is_well").find_iter(later).last() else {
            return false;
        };
        let rest = range.end + well.end()..range.end + REACH;
        let is_doubted =
            is("doubts_it", &later[..well.start()]) || is("doubts_it_after", &later[well.end()..]);
        !is_doubted && !self.has("different", rest)
    }

    fn last_within(&self, part: &str, area: Range<usize>) -> Option<&Range<usize>> {
        self.within(part, area).last()
    }

    /// A story begins with the sentence that names it, and lasts until something real is spoken of.
    fn is_in_a_story(&self, range: &Range<usize>) -> bool {
        let sentence = self.text.sentence(range);
        if self.has("trivia", range.end..range.end + REACH) {
            return !self.has("real", range.start.saturating_sub(REACH)..range.end);
        }
        let Some(cue) = self.last_within("story", range.start.saturating_sub(REACH)..sentence.end)
        else {
            return false;
        };
        if cue.start < range.start {
            !self.has("real", cue.end..range.end)
        } else {
            // "쓰러지는 장면": a cue that follows counts only close by.
            self.words_in(range.end.min(cue.start)..cue.start) <= 3
                && !self.has("real", sentence.start..range.end)
        }
    }

    fn is_a_figure_of_speech(&self, range: &Range<usize>) -> bool {
        // Korean makes an intensifier of a symptom with an adverb's ending.
        if is("adverb_ending", self.text.after(range))
            && is("ends_in_a_verb", &self.text.plain[range.clone()])
        {
            return true;
        }
        let sentence = self.text.sentence(range);
        let nearby = range.start.saturating_sub(REACH)..range.end + REACH;
        let later = range.end..nearby.end;
        let has_a_trifle = self.has("trivial", later.clone()) && self.has("mild", later.clone());
        let is_urgent = self.has("alarm", nearby.clone()) || self.has("sudden", nearby.clone());
        let is_leisurely = (self.has("leisure", later.clone()) || has_a_trifle) && !is_urgent;
        (self.has("figure", sentence) || is_leisurely) && !self.has("in_earnest", nearby)
    }

    fn is_supposed(&self, range: &Range<usize>) -> bool {
        let sentence = self.text.sentence(range);
        // A Korean "perhaps" supposes nothing without an "if" later in its sentence.
        let has_its_if = |cue: &Range<usize>| {
            self.text.plain[cue.clone()].is_ascii()
                || is("korean_if", &self.text.plain[cue.start..sentence.end])
        };
        let is_a_cue = |cue: &&Range<usize>| !self.covers("no_supposing", cue) && has_its_if(cue);
        let cue = self
            .within("supposing", sentence.start..range.start)
            .iter()
            .rfind(is_a_cue);
        if let Some(cue) = cue {
            let is_back = self.has("now", cue.end..sentence.end)
                || self.has("contrast", cue.end..range.start);
            return !is_back;
        }
        let said = &self.text.plain[sentence.clone()];
        if is("asks_in_general", said) && !is("names_anyone", said) {
            return true;
        }
        let after = &self.text.plain[range.end..sentence.end];
        let is_told = self.has("now", sentence.start..range.start);
        let asked = self
            .within("supposed_before", range.end..sentence.end)
            .first();
        // "쓰러지셨는데 대처법이 뭐예요?" tells first, and asks second.
        let is_asked =
            asked.is_some_and(|cue| !is("told_first", &self.text.plain[range.end..cue.start]));
        !is_told && (is_asked || is("supposed_after", after))
    }

    fn is_past(&self, range: &Range<usize>) -> bool {
        let sentence = self.text.sentence(range);
        let clause = self.tense_clause(range, &sentence);
        let nearby = range.start.saturating_sub(REACH)..range.end + REACH;
        let is_now = self.has("now", clause.start..range.end)
            || self.has("right_now", range.end..clause.end);
        if is_now || self.is_back(range.end..nearby.end) {
            return false;
        }
        if let Some(cue) = self.last_within("history", clause.start..range.start) {
            return self.words_in(cue.end.min(range.start)..range.start) <= 1;
        }
        if !self.is_in_the_past_tense(range, &clause) {
            return false;
        }
        // Once it is said to be over, a time anywhere before it will do, and so will last week.
        let later = range.end..nearby.end;
        let is_seen_to = self.has("treated", later.clone());
        let is_over = is_seen_to || self.has("recovered", later);
        let start = if is_over { nearby.start } else { clause.start };
        let is_dated = |part| {
            let cue = self.last_within(part, start..clause.end);
            cue.is_some_and(|cue| !self.has("now", cue.end..range.start.max(cue.end)))
        };
        is_dated("long_ago") || (is_seen_to && is_dated("some_days_ago"))
    }

    /// Whether the text says that it is happening again.
    fn is_back(&self, area: Range<usize>) -> bool {
        self.within("again", area).iter().any(|cue| {
            let sentence = self.text.sentence(cue);
            !is("not_again", &self.text.plain[sentence])
        })
    }

    /// The part of the sentence that shares a time with `range`.
    fn tense_clause(&self, range: &Range<usize>, sentence: &Range<usize>) -> Range<usize> {
        let ends = pattern("tense_clause_end");
        let plain = &self.text.plain;
        let start = ends
            .find_iter(&plain[sentence.start..range.start])
            .last()
            .map_or(0, |end| end.end());
        let end = ends
            .find(&plain[range.end..sentence.end])
            .map_or(sentence.end, |end| range.end + end.end());
        sentence.start + start..end
    }

    fn is_in_the_past_tense(&self, range: &Range<usize>, clause: &Range<usize>) -> bool {
        let plain = &self.text.plain;
        if plain[range.clone()].contains(is_hangul) {
            let rest = &plain[range.start..clause.end];
            return rest.contains(korean::is_past) || is("once_happened", rest);
        }
        // "My last seizure was in 2019"
        if plain[range.end..].starts_with(" was ") {
            return true;
        }
        // The nearest verb before it, or within it, sets the tense.
        let area = clause.start..range.end;
        let past = self.last_within("past_tense", area.clone());
        match (past, self.last_within("present_tense", area)) {
            (Some(past), Some(present)) => past.start > present.start,
            (None, Some(_)) => false,
            (_, None) => !self.has("present_tense", range.end..(range.end + 8).min(clause.end)),
        }
    }
}
