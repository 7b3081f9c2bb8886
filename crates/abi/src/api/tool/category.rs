//! Categories: one at the top, and under it the settings, the traffic and the memory.

use rankwire_core::tool::control::Control;
use rankwire_core::tool::event::TYPES;
use rankwire_core::tool::performance::VARIABLES;

use super::{Length, counted, describe, named, nth, valid};
use crate::prelude::*;

/// What it contains is given by indices.
#[derive(Default)]
struct Category {
    name: &'static str,
    description: &'static str,
    controls: Vec<usize>,
    variables: Vec<usize>,
    events: Vec<usize>,
    children: Vec<usize>,
}

fn categories() -> [Category; 4] {
    let empty = |name, description| Category { name, description, ..Category::default() };
    let (memory, traffic) = (0..VARIABLES.len()).partition(|&index| VARIABLES[index].name.starts_with("memory_"));
    [
        Category { children: vec![1, 2, 3], ..empty("rankwire", "Everything.") },
        Category { controls: (0..Control::all().len()).collect(), ..empty("settings", "The settings.") },
        Category { variables: traffic, events: (0..TYPES.len()).collect(), ..empty("messages", "Queues and traffic.") },
        Category { variables: memory, ..empty("memory", "Memory held, by purpose.") },
    ]
}

fn list(members: Vec<usize>, len: Result<usize>, indices: Array<usize>) -> Result<()> {
    valid(indices.fill(members.into_iter().take(valid(len)?)))
}

pub fn t_category_get_num() -> Result<usize> {
    counted(categories().len())
}

/// They never change.
pub fn t_category_changed() -> Result<usize> {
    counted(0)
}

pub fn t_category_get_index(name: Result<String>) -> Result<usize> {
    named(name, |name| categories().iter().position(|category| category.name == name))
}

pub fn t_category_get_info(
    cat_index: i32,
    name: TextOut,
    name_len: Length,
    desc: TextOut,
    desc_len: Length,
) -> Result<(usize, usize, usize)> {
    let category = nth(categories(), cat_index)?;
    describe(name, name_len, category.name)?;
    describe(desc, desc_len, category.description)?;
    Ok((category.controls.len(), category.variables.len(), category.children.len()))
}

pub fn t_category_get_num_events(cat_index: i32) -> Result<usize> {
    Ok(nth(categories(), cat_index)?.events.len())
}

pub fn t_category_get_cvars(cat_index: i32, len: Result<usize>, indices: Array<usize>) -> Result<()> {
    list(nth(categories(), cat_index)?.controls, len, indices)
}

pub fn t_category_get_pvars(cat_index: i32, len: Result<usize>, indices: Array<usize>) -> Result<()> {
    list(nth(categories(), cat_index)?.variables, len, indices)
}

pub fn t_category_get_events(cat_index: i32, len: Result<usize>, indices: Array<usize>) -> Result<()> {
    list(nth(categories(), cat_index)?.events, len, indices)
}

pub fn t_category_get_categories(cat_index: i32, len: Result<usize>, indices: Array<usize>) -> Result<()> {
    list(nth(categories(), cat_index)?.children, len, indices)
}
