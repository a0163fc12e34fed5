//! Functions of lists, structs and maps.

use thalweg_vector::{Lists, Vector};

/// The lists of `vector`, one after another and with no other elements. A NULL is an empty list.
pub fn packed_lists(vector: &Vector) -> Lists {
    let lists = vector.lists();
    let length = |row| if vector.is_valid(row) { lists.lengths[row] } else { 0 };
    let lengths: Vec<u32> = (0..vector.len()).map(length).collect();
    let mut end = 0;
    let is_packed = lists.starts.iter().zip(&lengths).all(|(&start, &length)| {
        end += length;
        length == 0 || start + length == end
    });
    match is_packed {
        true => Lists::from_lengths(lengths, lists.elements.slice(0..end as usize)),
        false => Lists { lengths: lengths.into(), ..lists.into_owned() }.compacted(),
    }
}
