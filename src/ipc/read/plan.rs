//! Which of a batch's nodes and buffers belong to which column.

use std::ops::{AddAssign, Range};

use crate::error::{Result, ensure, err};
use crate::ipc::metadata::BatchHeader;
use crate::schema::{DataType, Layout};

/// A type, with the id that the input gives to each dictionary in it.
#[derive(Clone, Debug)]
pub(super) struct Node {
    pub data_type: DataType,
    pub layout: Layout,
    pub dictionary_id: Option<i64>,
    /// For a dictionary, its values, which lie in a batch of their own.
    pub children: Vec<Node>,
}

impl Node {
    /// `ids` are those of the dictionaries, depth first.
    pub fn new(data_type: &DataType, ids: &mut dyn Iterator<Item = i64>) -> Self {
        let (dictionary_id, children) = match data_type {
            DataType::Dictionary(_, values, _) => (ids.next(), vec![Self::new(values, ids)]),
            _ => (None, data_type.children().iter().map(|child| Self::new(child.data_type(), ids)).collect()),
        };
        Self { data_type: data_type.clone(), layout: Layout::of(data_type), dictionary_id, children }
    }

    /// What an array of this type takes up in a batch.
    pub fn counts(&self) -> Counts {
        let layout = self.layout;
        let mut counts = Counts {
            nodes: 1,
            buffers: usize::from(layout.has_validity()) + layout.buffer_count(),
            views: usize::from(layout == Layout::Views),
            once_nullable: usize::from(!layout.has_validity() && layout != Layout::Null),
            nulls: usize::from(layout == Layout::Null),
        };
        if self.dictionary_id.is_none() {
            self.children.iter().for_each(|child| counts += child.counts());
        }
        counts
    }

    /// Calls `visit` with the id and the values of each dictionary, inner ones first.
    pub fn each_dictionary(&self, visit: &mut dyn FnMut(i64, &Self)) {
        self.children.iter().for_each(|child| child.each_dictionary(visit));
        if let (Some(id), [values]) = (self.dictionary_id, &self.children[..]) {
            visit(id, values);
        }
    }
}

/// Numbers of arrays and buffers, as far as the schema alone tells.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Counts {
    nodes: usize,
    buffers: usize,
    /// View arrays, each with a number of data buffers that the batch gives.
    views: usize,
    /// Arrays that had a validity bitmap only before Arrow 1.0.
    once_nullable: usize,
    /// Arrays of the null type, which had two empty buffers before Arrow 0.15.
    nulls: usize,
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.nodes += other.nodes;
        self.buffers += other.buffers;
        self.views += other.views;
        self.once_nullable += other.once_nullable;
        self.nulls += other.nulls;
    }
}

/// A place in the three lists of a batch.
#[derive(Clone, Copy, Debug)]
pub(super) struct Position {
    pub node: usize,
    pub buffer: usize,
    pub view: usize,
}

/// A batch whose lists are known to have just the lengths that the schema calls for.
pub(super) struct Outline<'a> {
    pub header: &'a BatchHeader,
    /// How many buffers an array of the null type has.
    pub null_buffers: usize,
    /// The number of data buffers before each view array, and then of all.
    data_buffers: Vec<usize>,
}

impl<'a> Outline<'a> {
    /// `all` covers every column of the schema.
    pub fn new(header: &'a BatchHeader, all: Counts) -> Result<Self> {
        let (nodes, buffers) = (header.nodes.len(), header.buffers.len());
        ensure!(nodes == all.nodes, Corrupt, "the batch has {nodes} arrays, but the schema calls for {}", all.nodes);
        let counts =
            header.view_buffers.get(..all.views).ok_or_else(|| err!(Corrupt, "a view array has no buffer count"))?;
        let mut data_buffers = vec![0];
        for &count in counts {
            ensure!(count <= buffers as u64, Corrupt, "a view array has {count} buffers, but the batch has {buffers}");
            data_buffers.push(data_buffers[data_buffers.len() - 1] + count as usize);
        }
        let mut outline = Self { header, null_buffers: 0, data_buffers };
        let expected = outline.position(all).buffer;
        if header.is_v4 && buffers == expected + 2 * all.nulls {
            outline.null_buffers = 2;
        } else {
            ensure!(
                buffers == expected,
                Corrupt,
                "the batch has {buffers} buffers, but the schema calls for {expected}"
            );
        }
        Ok(outline)
    }

    /// The place after the arrays that `before` counts.
    pub fn position(&self, before: Counts) -> Position {
        let legacy = if self.header.is_v4 { before.once_nullable + before.nulls * self.null_buffers } else { 0 };
        Position {
            node: before.nodes,
            buffer: before.buffers + legacy + self.data_buffers[before.views],
            view: before.views,
        }
    }

    /// The part of the body that holds the buffers of the arrays between two counts.
    pub fn span(&self, arrays: &Range<Counts>) -> Range<u64> {
        let buffers = &self.header.buffers[self.position(arrays.start).buffer..self.position(arrays.end).buffer];
        buffers.iter().filter(|[_, len]| *len > 0).fold(0..0, |span, &[start, len]| cover(&span, &(start..start + len)))
    }
}

/// The smallest range that holds both, leaving out an empty one.
pub(super) fn cover(a: &Range<u64>, b: &Range<u64>) -> Range<u64> {
    match (a.is_empty(), b.is_empty()) {
        (true, _) => b.clone(),
        (_, true) => a.clone(),
        _ => a.start.min(b.start)..a.end.max(b.end),
    }
}
