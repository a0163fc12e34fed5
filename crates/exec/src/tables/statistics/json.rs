//! Statistics as JSON, for users to read and write and for sources to store. Values are text, as
//! a cast gives it.

use serde_json::Map;
use thalweg_plan::{DataType, Evaluator, Result, Scalars, TableSchema, Value, bail, error};

use super::history::position_of;
use super::{Bucket, ColumnStatistics, Statistics};
use crate::ConstantEvaluator;

const VERSION: u64 = 1;

type Json = serde_json::Value;

impl Statistics {
    /// Leaves out the columns that `schema` lacks.
    pub fn to_json(&self, schema: &TableSchema) -> String {
        let mut known = self.clone();
        known.columns.retain(|column| position_of(schema, &column.name).is_some());
        let text = |value: Value, ty: &DataType| Ok(value.display(ty).to_string());
        let written = known.converted(schema, text).expect("all its columns are known");
        let mut object = Map::from_iter([("version".into(), VERSION.into())]);
        if let Ok(Json::Object(fields)) = serde_json::to_value(written) {
            object.extend(fields);
        }
        Json::Object(object).to_string()
    }

    pub fn from_json(text: &str, schema: &TableSchema) -> Result<Statistics> {
        let invalid =
            |cause: serde_json::Error| error!(InvalidInput, "invalid statistics: {cause}");
        let mut object: Map<String, Json> = serde_json::from_str(text).map_err(invalid)?;
        if let Some(version) = object.remove("version").filter(|it| it.as_u64() != Some(VERSION)) {
            bail!(
                InvalidInput,
                "statistics of version {version} cannot be read: only {VERSION} can"
            );
        }
        let written: Statistics<Json> = serde_json::from_value(object.into()).map_err(invalid)?;
        let statistics = written.converted(schema, parse)?;
        statistics.check(schema).map_err(|error| error.within("invalid statistics"))?;
        Ok(statistics)
    }

    fn check(&self, schema: &TableSchema) -> Result<()> {
        let is_count = |count: f64| (0.0..=self.rows).contains(&count);
        if !(0.0..1e30).contains(&self.rows) {
            bail!(InvalidInput, "{} is not a number of rows", self.rows);
        }
        for ColumnStatistics { name, nulls, distinct, common, histogram } in &self.columns {
            let buckets = histogram.iter().flat_map(|bucket| [bucket.rows, bucket.distinct]);
            let counts = common.iter().map(|common| common.1).chain(buckets);
            if !counts.chain([*nulls, *distinct]).all(is_count) {
                bail!(InvalidInput, "a count of \"{name}\" is not between 0 and the table's rows");
            }
            if !histogram.is_sorted_by(|a, b| a.upper.compare(&b.upper).is_le()) {
                bail!(InvalidInput, "the histogram of \"{name}\" is not in order");
            }
        }
        for group in &self.groups {
            group.columns.iter().try_for_each(|name| type_of(schema, name).map(drop))?;
            if group.columns.is_empty() || !is_count(group.distinct) {
                bail!(InvalidInput, "a group needs columns, and a count up to the table's rows");
            }
        }
        Ok(())
    }
}

impl<V> Statistics<V> {
    fn converted<W>(
        self,
        schema: &TableSchema,
        convert: impl Fn(V, &DataType) -> Result<W>,
    ) -> Result<Statistics<W>> {
        let column = |ColumnStatistics { name, nulls, distinct, common, histogram }| {
            let ty = type_of(schema, &name)?;
            let context = || format!("in the statistics of \"{name}\"");
            let convert = |value| convert(value, ty).map_err(|error| error.within(context()));
            let common = common.into_iter().map(|(value, rows)| Ok((convert(value)?, rows)));
            let histogram = histogram.into_iter().map(|Bucket { upper, rows, distinct }| {
                Ok(Bucket { upper: convert(upper)?, rows, distinct })
            });
            let (common, histogram) =
                (common.collect::<Result<_>>()?, histogram.collect::<Result<_>>()?);
            Ok(ColumnStatistics { name, nulls, distinct, common, histogram })
        };
        let Statistics { rows, collected_at, origin, columns, groups } = self;
        let columns = columns.into_iter().map(column).collect::<Result<_>>()?;
        Ok(Statistics { rows, collected_at, origin, columns, groups })
    }
}

fn type_of<'a>(schema: &'a TableSchema, name: &str) -> Result<&'a DataType> {
    let missing = || {
        let error = error!(Binder, "table \"{}\" has no column \"{name}\"", schema.name);
        error.suggest(name, schema.columns.iter().map(|field| &field.name))
    };
    Ok(&schema.columns[position_of(schema, name).ok_or_else(missing)?].ty)
}

fn parse(written: Json, ty: &DataType) -> Result<Value> {
    let text = match written {
        Json::Null => bail!(InvalidInput, "NULL is not a value: count it under \"nulls\""),
        Json::String(text) => text,
        other => other.to_string(),
    };
    let mut scalars = Scalars::default();
    let literal = scalars.literal(Value::text(&text), DataType::Varchar);
    let cast = scalars.cast(literal, ty);
    ConstantEvaluator.evaluate(&scalars, cast)
}
