//! Parquet: reads only the columns that are kept, a few rows at a time.

use super::columns::{self, Column, Names};
use super::contain::contain;
use super::row::{Place, Position, Sink, Wanted};
use super::table::Table;
use crate::base::Result;
use parquet::basic::{Compression, LogicalType, TimeUnit};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::schema::types::{Type, TypePtr};
use serde_json::{Map, Value};
use std::sync::Arc;

const BATCH_ROWS: usize = 128;

pub fn read(table: &Table, wanted: &Wanted, sink: &mut Sink) -> Result<Vec<String>> {
    let file = table.open()?;
    let reader = contain(table, || SerializedFileReader::new(file))?;
    check_compression(table, &reader)?;

    let schema = reader.metadata().file_metadata().schema();
    let fields = if schema.is_group() {
        schema.get_fields()
    } else {
        &[]
    };
    let names = Names::of_keys(fields.iter().map(|field| field.name().to_owned()).collect());
    names.require(wanted.columns, table.name)?;
    let mut columns = names.select(wanted, table.name)?;
    let kept = project(fields, &mut columns);

    let mut rows = contain(table, || {
        let projection = Type::group_type_builder(schema.name()).with_fields(kept.clone());
        reader.get_row_iter(Some(projection.build()?))
    })?
    .with_batch_size(BATCH_ROWS);
    let file = Arc::from(table.name);
    let mut number = 0;
    while !sink.is_full() {
        let values = contain(table, || {
            let row = rows.next().transpose();
            row.map(|row| row.map(|row| values_of(&row, &kept)))
        })?;
        let Some(values) = values else {
            let stated = reader.metadata().file_metadata().num_rows();
            if u64::try_from(stated) != Ok(number) {
                return Err(table.damaged(format_args!("it has {number} of its {stated} rows")));
            }
            break;
        };

        number += 1;
        let place = Place::new(&file, Position::Row(number));
        sink.push(place, columns::pick(&columns, &values))?;
    }
    Ok(columns.into_iter().map(|column| column.key).collect())
}

fn check_compression(table: &Table, reader: &dyn FileReader) -> Result<()> {
    let groups = reader.metadata().row_groups();
    for chunk in groups.iter().flat_map(|group| group.columns()) {
        let name = match chunk.compression() {
            Compression::BROTLI(_) => "Brotli",
            Compression::LZ4 | Compression::LZ4_RAW => "LZ4",
            Compression::LZO => "LZO",
            _ => continue,
        };
        let error = table.error(format_args!("it is compressed with {name}"));
        return Err(error.hint("write it with snappy, zstd or gzip"));
    }
    Ok(())
}

/// The fields to read. Each column's index becomes its place among them.
fn project(fields: &[TypePtr], columns: &mut [Column]) -> Vec<TypePtr> {
    let mut kept = Vec::<TypePtr>::new();
    for column in columns {
        let field = &fields[column.index];
        if !kept.last().is_some_and(|last| Arc::ptr_eq(last, field)) {
            kept.push(field.clone());
        }
        column.index = kept.len() - 1;
    }
    // With no field, nothing would check the number of rows that the file states.
    if kept.is_empty() {
        kept.extend(fields.first().cloned());
    }
    kept
}

fn values_of(row: &parquet::record::Row, types: &[TypePtr]) -> Vec<Value> {
    let mut values = Vec::new();
    for ((_, field), type_of_field) in row.get_column_iter().zip(types) {
        let logical_type = type_of_field.get_basic_info().logical_type_ref();
        // pandas writes nanoseconds, which the crate gives as a bare count.
        if let Field::Long(nanos) = field
            && let Some(LogicalType::Timestamp(timestamp)) = logical_type
            && timestamp.unit == TimeUnit::NANOS
        {
            values.push(value_of(&Field::TimestampMicros(nanos.div_euclid(1000))));
        } else {
            values.push(value_of(field));
        }
    }
    values
}

fn value_of(field: &Field) -> Value {
    match field {
        Field::Group(group) => {
            let members = group.get_column_iter();
            let members = members.map(|(name, member)| (name.clone(), value_of(member)));
            Map::from_iter(members).into()
        }
        Field::ListInternal(list) => list.elements().iter().map(value_of).collect(),
        Field::MapInternal(map) => {
            let entries = map.entries().iter();
            let entries = entries.map(|(key, entry)| (text_of(key), value_of(entry)));
            Map::from_iter(entries).into()
        }
        // By way of its text, since widening 0.1 would give 0.10000000149.
        Field::Float(number) => float(number.to_string().parse().unwrap_or(f64::NAN)),
        Field::Double(number) => float(*number),
        Field::Decimal(_) => text_of(field).trim_end_matches('.').into(),
        // Some writers do not mark their strings as such.
        Field::Bytes(bytes) => bytes
            .as_utf8()
            .map_or_else(|_| field.to_json_value(), Value::from),
        Field::TimeMillis(_)
        | Field::TimeMicros(_)
        | Field::TimestampMillis(_)
        | Field::TimestampMicros(_) => iso_time(&text_of(field)).into(),
        _ => field.to_json_value(),
    }
}

fn text_of(field: &Field) -> String {
    match field.to_json_value() {
        Value::String(text) => text,
        other => other.to_string(),
    }
}

/// JSON has no infinity. NaN, which is an empty cell to pandas, becomes null.
fn float(number: f64) -> Value {
    if number.is_infinite() {
        number.to_string().into()
    } else {
        number.into()
    }
}

/// From the crate's `2024-01-02 10:30:00.000 +00:00`.
fn iso_time(text: &str) -> String {
    let time = text.trim_end_matches(" +00:00").trim_end_matches('0');
    time.trim_end_matches('.').replace(' ', "T")
}
