//! Edits of the pipeline and the flags.

use super::{Context, Edit, edit};
use crate::subject::Subject;
use backedge_case::{Element, Pipeline};

/// `pipeline` with only the passes whose position among its passes `keep` accepts, and without the
/// adaptors that this leaves empty.
pub fn keep_passes(pipeline: &Pipeline, keep: impl Fn(usize) -> bool) -> Pipeline {
    fn filter(elements: &mut Vec<Element>, keep: &mut dyn FnMut() -> bool) {
        elements.retain_mut(|element| match &mut element.nested {
            Some(nested) => {
                filter(nested, keep);
                !nested.is_empty()
            }
            None => keep(),
        });
    }
    let mut kept = pipeline.clone();
    let mut positions = 0..;
    filter(&mut kept.elements, &mut || positions.next().is_some_and(&keep));
    kept
}

fn count_passes(elements: &[Element]) -> usize {
    elements.iter().map(|element| element.nested.as_deref().map_or(1, count_passes)).sum()
}

pub(super) fn drop_passes(context: &mut Context) -> Vec<Edit> {
    let drop = |position: usize| {
        edit(move |subject| {
            // `opt` refuses an empty pipeline.
            if count_passes(&subject.pipeline.elements) > 1 {
                subject.pipeline = keep_passes(&subject.pipeline, |other| other != position);
            }
        })
    };
    (0..count_passes(&context.subject.pipeline.elements)).rev().map(drop).collect()
}

pub(super) fn take_shortcuts(context: &mut Context) -> Vec<Edit> {
    let cases = context.judge.shortcuts(context.case);
    let subjects = cases.iter().filter_map(|case| Subject::of(case).ok());
    subjects.map(|other| edit(move |subject| subject.clone_from(&other))).collect()
}

pub(super) fn drop_flags(context: &mut Context) -> Vec<Edit> {
    let positions = (0..context.subject.flags.len()).rev();
    positions.map(|position| edit(move |subject| drop(subject.flags.remove(position)))).collect()
}

pub(super) fn simplify(context: &mut Context) -> Vec<Edit> {
    let simpler = variants(&context.subject.pipeline.elements).into_iter();
    simpler
        .map(|elements| edit(move |subject| subject.pipeline.elements.clone_from(&elements)))
        .collect()
}

/// Each list that differs from `elements` by one dropped parameter, one adaptor without MemorySSA, or
/// two like adaptors made one.
fn variants(elements: &[Element]) -> Vec<Vec<Element>> {
    let mut found = Vec::new();
    for (position, element) in elements.iter().enumerate() {
        let mut put = |span: usize, new: Element| {
            found.push([&elements[..position], &[new], &elements[position + span..]].concat());
        };
        let params: Vec<_> = element.params.iter().flat_map(|params| params.split(';')).collect();
        for dropped in 0..params.len() {
            let rest = [&params[..dropped], &params[dropped + 1..]].concat();
            put(
                1,
                Element { params: (!rest.is_empty()).then(|| rest.join(";")), ..element.clone() },
            );
        }
        let Some(nested) = &element.nested else { continue };
        if element.name == "loop-mssa" {
            put(1, Element { name: "loop".into(), ..element.clone() });
        }
        let next = elements.get(position + 1).filter(|next| next.name == element.name);
        if let Some(more) = next.and_then(|next| next.nested.as_deref()) {
            put(2, Element { nested: Some([nested, more].concat()), ..element.clone() });
        }
        for inner in variants(nested) {
            put(1, Element { nested: Some(inner), ..element.clone() });
        }
    }
    found
}
