//! Keeps the process from holding much more memory than it uses.

use std::alloc::{GlobalAlloc, Layout, System};

/// What `malloc` aligns to in any case.
const USUAL_ALIGNMENT: usize = 2 * size_of::<usize>();

/// The system's, but for blocks that need more than the usual alignment, which it cuts from larger
/// ones.
///
/// glibc's `memalign` leaves a sliver on each side of a block, and then cannot use the freed block
/// for the same request. Each archive takes such a block, so the heap would grow with each cell.
struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

/// Has room to align the block, and before it to note how far it was moved.
fn padded(layout: Layout) -> Option<Layout> {
    Layout::from_size_align(layout.size().checked_add(layout.align())?, USUAL_ALIGNMENT).ok()
}

/// # Safety
///
/// `allocate` gives null, or a block of the layout that it is asked for.
unsafe fn aligned(layout: Layout, allocate: impl FnOnce(Layout) -> *mut u8) -> *mut u8 {
    if layout.align() <= USUAL_ALIGNMENT {
        return allocate(layout);
    }
    let start = padded(layout).map_or(std::ptr::null_mut(), allocate);
    if start.is_null() {
        return start;
    }
    let shift = layout.align() - start.addr() % layout.align();
    // SAFETY: the shift is at least the usual alignment, which holds the note, and at most the
    // padding.
    unsafe {
        start.add(shift).cast::<usize>().sub(1).write(shift);
        start.add(shift)
    }
}

// SAFETY: each block is the system's, or lies within one that `dealloc` finds again by the note
// before it.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        unsafe { aligned(layout, |layout| System.alloc(layout)) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        unsafe { aligned(layout, |layout| System.alloc_zeroed(layout)) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe {
            if layout.align() <= USUAL_ALIGNMENT {
                System.dealloc(block, layout);
            } else if let Some(padded) = padded(layout) {
                System.dealloc(block.sub(block.cast::<usize>().sub(1).read()), padded);
            }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        unsafe {
            if layout.align() <= USUAL_ALIGNMENT {
                return System.realloc(block, layout, size);
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, layout.size().min(size));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}

/// Left alone, glibc keeps a heap for nearly every thread, and soon stops giving large blocks back.
pub fn keep_tight() {
    // SAFETY: both only set a number, and no other thread runs yet.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 512 << 10);
        libc::mallopt(libc::M_ARENA_MAX, super::processors() as i32);
    }
}

/// Before large blocks are taken, which get pages of their own while those of freed small ones lie
/// idle.
pub fn give_back_freed() {
    // SAFETY: it only unmaps pages that hold no block.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::malloc_trim(0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_is_aligned_and_keeps_its_bytes_as_it_grows_and_shrinks() {
        for alignment in (0..=16).map(|power| 1 << power) {
            let layout = |size| Layout::from_size_align(size, alignment).unwrap();
            for (size, new_size) in [(1, 2), (24, 300_000), (600_000, 7), (4096, 4097)] {
                // SAFETY: each block is used within its size, and freed with the layout that it has
                // by then.
                unsafe {
                    let block = ALLOCATOR.alloc_zeroed(layout(size));
                    assert_eq!(block.addr() % alignment, 0);
                    assert!(
                        std::slice::from_raw_parts(block, size)
                            .iter()
                            .all(|byte| *byte == 0)
                    );
                    block.write_bytes(0xa5, size);
                    let moved = ALLOCATOR.realloc(block, layout(size), new_size);
                    assert_eq!(moved.addr() % alignment, 0);
                    assert!(
                        std::slice::from_raw_parts(moved, size.min(new_size))
                            .iter()
                            .all(|byte| *byte == 0xa5)
                    );
                    moved.write_bytes(0xff, new_size);
                    ALLOCATOR.dealloc(moved, layout(new_size));
                }
            }
        }
    }

    #[test]
    fn a_block_with_no_room_for_its_padding_is_refused() {
        let layout = Layout::from_size_align(isize::MAX as usize - 63, 64).unwrap();
        // SAFETY: its size is not zero.
        assert!(unsafe { ALLOCATOR.alloc(layout) }.is_null());
    }
}
