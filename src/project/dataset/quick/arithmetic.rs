//! Word problems of 2 to 6 steps, with whole answers.

use super::item::Item;
use super::random::Random;
use super::words::{FIRST_NAMES, PRODUCTS};

/// A place, what it holds, and what those come in.
const STORES: [(&str, &str, &str); 6] = [
    ("warehouse", "tyres", "pallets"),
    ("library", "books", "boxes"),
    ("bakery", "rolls", "trays"),
    ("nursery", "seedlings", "crates"),
    ("workshop", "bolts", "bags"),
    ("post office", "letters", "sacks"),
];

pub fn item(random: &mut Random, number: usize) -> Item {
    let steps = 2 + number % 5;
    let largest = random.pick(&[20, 60, 200, 900]);
    let (problem, answer) = match number % 3 {
        0 => stock(random, steps, largest),
        1 => comparisons(random, steps, largest),
        _ => bill(random, steps, largest),
    };

    let closing = "Show brief working, and end with a line \"Answer: \" followed by the number.";
    Item::number(format!("{problem}\n\n{closing}"), answer)
}

/// One amount, changed by each step in turn.
fn stock(random: &mut Random, steps: usize, largest: usize) -> (String, usize) {
    let (place, things, packs) = random.pick(&STORES);
    let mut total = random.between(largest, 3 * largest);
    let mut text = format!("A {place} starts with {total} {things}.");
    for step in 0..steps {
        let amount = random.between(2, largest);
        let count = random.between(3, 12);
        let parts = [
            (2, "half"),
            (3, "a third"),
            (4, "25%"),
            (5, "20%"),
            (10, "10%"),
        ];
        let (divisor, part) = random.pick(&parts);

        text += if step == 0 {
            " First, "
        } else {
            random.word(" Next, | Then | After that, ")
        };
        match random.between(0, 5) {
            0..=2 if total.is_multiple_of(divisor) && total > 20 => {
                total -= total / divisor;
                text += &format!("it gives away {part} of the {things} that it has at that point.");
            }
            0 | 3 if total > amount + 1 => {
                total -= amount;
                text += &format!("it sends out {amount} {things}.");
            }
            1 | 4 => {
                total += count * amount;
                text += &format!("it receives {count} {packs} of {amount} {things} each.");
            }
            2 => {
                total *= 2;
                text += &format!("its stock of {things} doubles.");
            }
            _ => {
                total += amount;
                text += &format!("it receives {amount} more {things}.");
            }
        }
    }

    if random.one_in(2) {
        text += &format!(" The {place} is {} years old.", random.between(3, 80));
    }
    (format!("{text} How many {things} does it have now?"), total)
}

/// Each person's amount follows from another's, and the facts come in any order.
fn comparisons(random: &mut Random, steps: usize, largest: usize) -> (String, usize) {
    let things = random.word("stamps|marbles|coins|stickers|shells|postcards|points|beads");
    let mut known = random.new_word(FIRST_NAMES);
    let mut total = random.between(6, largest);
    let mut facts = vec![format!("{known} has {total} {things}.")];
    for _ in 0..steps {
        let name = random.new_word(FIRST_NAMES);
        let amount = random.between(2, largest);
        let factor = random.between(2, 5);
        facts.push(match random.between(0, 4) {
            0 if total > amount + 1 => {
                total -= amount;
                format!("{name} has {amount} fewer {things} than {known}.")
            }
            1 | 2 if total.is_multiple_of(factor) && total > factor => {
                total /= factor;
                format!("{known} has {factor} times as many {things} as {name}.")
            }
            1 | 3 => {
                total *= factor;
                format!("{name} has {factor} times as many {things} as {known}.")
            }
            2 => {
                total += amount;
                format!("{known} has {amount} fewer {things} than {name}.")
            }
            _ => {
                total += amount;
                format!("{name} has {amount} more {things} than {known}.")
            }
        });
        known = name;
    }

    if random.one_in(2) {
        random.shuffle(&mut facts);
    }
    let facts = facts.join(" ");
    (
        format!("{facts} How many {things} does {known} have?"),
        total,
    )
}

/// A step for each product, and a last one for what happens to the sum.
fn bill(random: &mut Random, steps: usize, largest: usize) -> (String, usize) {
    let name = random.word(FIRST_NAMES);
    let money = random.word("dollars|euros|pounds");
    let mut total = 0;
    let mut text = format!("{name} places one order with a supplier.");
    for _ in 1..steps {
        let product = random.new_word(PRODUCTS);
        let count = random.between(2, 15);
        let price = random.between(3, largest / 2);
        total += count * price;
        text += &format!(" It includes {count} {product}s at {price} {money} each.");
    }

    let amount = random.between(2, total / 2);
    let people = random.between(2, 6);
    let budget = (total / 100 + random.between(1, 5)) * 100;
    let (ending, answer) = match random.between(0, 3) {
        0 | 1 if total.is_multiple_of(people) => (
            format!(
                "{people} people in all share the cost equally. How many {money} does each pay?"
            ),
            total / people,
        ),
        0 | 2 => (
            format!("A voucher takes {amount} {money} off the total. How many {money} are due?"),
            total - amount,
        ),
        _ => (
            format!("It is paid from a budget of {budget} {money}. How many {money} are left?"),
            budget - total,
        ),
    };
    (format!("{text} {ending}"), answer)
}
