//! The first choices of a case: the pass that it is made for, the family, the target and the style.

use crate::config::{COPIED_DEPTH, COPIED_INSTRUCTIONS, MAX_DEPTH, MAX_INSTRUCTIONS, MAX_PASSES};
use crate::dice::Dice;
use crate::families::Family;
use crate::suits::{self, Needs, SUITS, Suit};
use crate::target::{Processor, TARGETS, Target};
use crate::{Config, Profile, pipeline};
use backedge_case::Pipeline;
use backedge_case::passes;

/// Everything about a case but its program and its inputs.
pub(crate) struct Plan {
    pub release: u32,
    /// The pass that the program is to suit, if there is one.
    pub focus: Option<&'static str>,
    /// The family of the first loop nest, and those of any further ones.
    pub family: Family,
    pub companions: &'static [(u8, Family)],
    pub target: &'static Target,
    pub processor: &'static Processor,
    pub style: Style,
    /// How deep loops nest, and the size from which no further statement starts.
    pub max_depth: usize,
    pub max_instructions: usize,
    pub pipeline: Pipeline,
    pub flags: Vec<String>,
}

/// What a front end would decide for a whole function.
pub(crate) struct Style {
    /// Whether branches have weights.
    pub profiled: bool,
    /// Whether accesses have `!tbaa`.
    pub typed: bool,
    pub inbounds: bool,
    pub noundef: bool,
    pub dereferenceable: bool,
    /// How many loops in a hundred have properties.
    pub hinted: u8,
    pub attributes: Vec<&'static str>,
}

impl Plan {
    pub fn draw(dice: &mut Dice, pipeline_dice: &mut Dice, config: &Config) -> Plan {
        let suit = focus(dice, config);
        let is_polly = config.pipeline.as_ref().is_some_and(pipeline::has_polly);
        let families = match suit {
            _ if config.profile == Profile::Structure => suits::SHAPES,
            _ if is_polly => suits::POLYHEDRAL,
            Some(suit) => suit.families,
            None => suits::EVERYTHING,
        };
        let (mut family, stray) = (dice.weighted(families), dice.weighted(suits::EVERYTHING));
        let is_gpu = config.target.is_some_and(|target| target.gpu.is_some());
        if dice.chance(6) && config.profile == Profile::All {
            family = stray;
        }
        if dice.chance(if is_gpu { 60 } else { 0 }) {
            family = dice.pick(&[Family::Lanes, Family::LooseLanes]);
        }
        let needs = suit.map_or(Needs::Nothing, |suit| suit.needs);
        let focus = suit.map(|suit| suit.pass);
        let (target, processor) = machine(dice, config, family, needs, focus);
        if family.has_lanes() && target.gpu.is_none() {
            family = Family::Tangled;
        }
        let (pipeline, flags) = pipeline::draw(pipeline_dice, config, focus, family, target);
        let style = Style::draw(dice, family, needs, focus);
        let (max_depth, max_instructions) =
            match dice.chance(if pipeline::copies_loops(&pipeline) { 90 } else { 0 }) {
                true => (COPIED_DEPTH, COPIED_INSTRUCTIONS),
                false => (MAX_DEPTH, MAX_INSTRUCTIONS),
            };
        let release = config.release;
        Plan {
            release,
            max_depth,
            max_instructions,
            focus,
            family,
            companions: families,
            target,
            processor,
            style,
            pipeline,
            flags,
        }
    }

    /// Adds the passes and flags that would be drawn for another focus. The user's pipeline gets only flags.
    pub fn extend(&mut self, dice: &mut Dice, config: &Config) {
        let (focus, goes_first) = (focus(dice, config).map(|suit| suit.pass), dice.chance(35));
        let (more, flags) = pipeline::draw(dice, config, focus, self.family, self.target);
        if config.pipeline.is_none() {
            let has_room = self.pipeline.passes().len() + more.passes().len() <= MAX_PASSES;
            if !has_room || [&self.pipeline, &more].into_iter().all(pipeline::copies_loops) {
                return;
            }
            let at = if goes_first { 0 } else { self.pipeline.elements.len() };
            self.pipeline.elements.splice(at..at, more.elements);
        }
        pipeline::add_flags(&mut self.flags, flags);
    }
}

/// The pass that the case is made for: one of the user's, or any that the release has.
fn focus(dice: &mut Dice, config: &Config) -> Option<&'static Suit> {
    if let Some(pipeline) = &config.pipeline {
        let is_tested = |name: &&str| {
            suits::of(name).is_some()
                || (passes::by_name(name).is_none() && !pipeline::is_probe(name))
        };
        let names = pipeline.passes().into_iter().map(|pass| pass.name.as_str());
        let names: Vec<&str> = names.filter(is_tested).collect();
        return suits::of(dice.pick_from(names.into_iter())?);
    }
    let takes_shapes = |suit: &Suit| {
        suit.families.iter().any(|it| suits::SHAPES.iter().any(|shape| shape.1 == it.1))
    };
    let mut choices: Vec<(u8, Option<&Suit>)> = SUITS
        .iter()
        .filter(|suit| pipeline::is_available(suit.pass, config))
        .filter(|suit| config.profile == Profile::All || takes_shapes(suit))
        .map(|suit| (suit.weight, Some(suit)))
        .collect();
    // No one pass: a whole optimization level.
    choices.push((if config.profile == Profile::All { 8 } else { 0 }, None));
    dice.weighted(&choices)
}

fn machine(
    dice: &mut Dice,
    config: &Config,
    family: Family,
    needs: Needs,
    focus: Option<&str>,
) -> (&'static Target, &'static Processor) {
    let allowed = config.target.as_ref().map_or(&config.targets[..], std::slice::from_ref);
    let suits = |target: &Target, processor: &Processor| match needs {
        _ if focus == Some("amdgpu-atomic-optimizer") => pipeline::is_amdgpu(target),
        _ if family.has_lanes() => target.gpu.is_some(),
        Needs::Vectors => target.triple.is_some() && target.gpu.is_none(),
        Needs::ScalableVectors => processor.vscale.is_some(),
        Needs::Nothing | Needs::Profile => true,
    };
    let all = allowed
        .iter()
        .flat_map(|&target| target.processors.iter().map(move |it| (it.weight, (target, it))));
    let mut choices: Vec<_> =
        all.clone().filter(|&(_, (target, processor))| suits(target, processor)).collect();
    if choices.is_empty() {
        choices.extend(all);
    }
    choices.push((0, (&TARGETS[0], &TARGETS[0].processors[0])));
    dice.weighted(&choices)
}

impl Style {
    fn draw(dice: &mut Dice, family: Family, needs: Needs, focus: Option<&str>) -> Style {
        let is_about_hints =
            matches!(focus, None | Some("simplifycfg" | "jump-threading" | "loop-simplify"));
        let attributes = [
            (25, "mustprogress"),
            (6, "willreturn"),
            (30, "nounwind"),
            (4, "optsize"),
            (15, "nofree"),
            (15, "nosync"),
        ];
        let attributes =
            attributes.iter().filter(|(percent, _)| dice.chance(*percent)).map(|it| it.1);
        let mut attributes: Vec<_> = attributes.collect();
        if family.has_lanes() {
            attributes.retain(|&it| it != "nosync");
        }
        Style {
            attributes,
            profiled: dice.chance(if needs == Needs::Profile {
                95
            } else if family == Family::Checked {
                50
            } else {
                12
            }),
            typed: dice.chance(if matches!(focus, Some("licm" | "lnicm")) { 40 } else { 12 }),
            inbounds: !dice.chance(20),
            noundef: dice.chance(25),
            dereferenceable: dice.chance(if family == Family::Search { 90 } else { 30 }),
            hinted: dice.mostly(0, if is_about_hints { 70 } else { 22 }, &[50]),
        }
    }
}
