const setOf = (words: string): ReadonlySet<string> => new Set(words.trim().split(/\s+/));

const AGGREGATES = `
  any_value array_agg avg bit_and bit_or bit_xor bool_and bool_or corr count covar_pop covar_samp cume_dist dense_rank
  every first_value group_concat grouping lag last_value lead max median min mode nth_value ntile percent_rank
  percentile percentile_cont percentile_disc range_agg rank regr_avgx regr_avgy regr_count regr_intercept regr_r2
  regr_slope regr_sxx regr_sxy regr_syy row_number std stddev stddev_pop stddev_samp string_agg sum total var_pop
  var_samp variance`;

const NUMBERS = `
  abs acos acosh asin asinh atan atan2 atanh bin bit_count cbrt ceil ceiling conv cos cosh cot crc32 degrees div exp floor
  gcd lcm ln log log10 log2 mod oct pi pow power radians rand random round scale sign sin sinh sqrt tan tanh trim_scale
  trunc truncate width_bucket`;

const TEXT = `
  ascii bin_to_uuid bit_length btrim char char_length character_length chr concat concat_ws convert convert_from convert_to
  decode difference elt encode field find_in_set format from_base64 gen_random_uuid glob hex inet_aton inet_ntoa initcap
  instr lcase left length levenshtein locate lower lpad ltrim md5 mid normalize octet_length ord overlay position printf
  quote quote_ident quote_literal quote_nullable regexp_count regexp_instr regexp_like regexp_match regexp_matches
  regexp_replace regexp_split_to_array regexp_split_to_table regexp_substr repeat replace reverse right rpad rtrim sha1
  sha2 sha256 sha512 similarity soundex space split_part starts_with strcmp string_to_array string_to_table strpos substr
  substring substring_index to_base64 to_char to_hex to_number translate trim ucase unaccent unhex unicode upper uuid
  uuid_to_bin bm25 highlight snippet phraseto_tsquery plainto_tsquery setweight to_tsquery to_tsvector ts_headline ts_rank
  ts_rank_cd websearch_to_tsquery word_similarity`;

const TIMES = `
  adddate addtime age clock_timestamp convert_tz curdate current_date current_time current_timestamp curtime date date_add
  date_bin date_format date_part date_sub date_trunc datediff daterange datetime day dayname dayofmonth dayofweek dayofyear
  extract from_days from_unixtime hour isfinite julianday justify_days justify_hours justify_interval last_day localtime
  localtimestamp make_date make_interval make_time make_timestamp make_timestamptz makedate maketime microsecond minute
  month monthname now period_add period_diff quarter sec_to_time second statement_timestamp str_to_date strftime subdate
  subtime sysdate time time_format time_to_sec timediff timestamp timestampadd timestampdiff timezone to_date to_days
  to_seconds to_timestamp transaction_timestamp tsrange tstzrange unix_timestamp unixepoch utc_date utc_time utc_timestamp
  week weekday weekofyear year yearweek`;

const COLLECTIONS = `
  array_append array_cat array_dims array_length array_lower array_position array_positions array_prepend array_remove
  array_replace array_to_json array_to_string array_upper cardinality generate_series generate_subscripts int4range
  int8range isempty numrange row_to_json to_json to_jsonb unnest`;

/** Each is there with `json` and with `jsonb` before it. */
const JSON_ENDINGS = `
  _agg _array _array_elements _array_elements_text _array_length _arrayagg _build_array _build_object _contains
  _contains_path _each _each_text _exists _extract _extract_path _extract_path_text _group_array _group_object _insert
  _keys _length _merge_patch _object _object_agg _object_keys _objectagg _overlaps _patch _path_exists _path_match
  _path_query _path_query_array _path_query_first _pretty _query _quote _remove _replace _search _set _strip_nulls _table
  _to_record _to_recordset _tree _type _typeof _unquote _valid _value`;

const OTHERS = `
  cast coalesce col_description current_database current_schema current_setting current_user database format_type greatest if ifnull iif
  isnull json least likely nullif num_nonnulls num_nulls obj_description pg_column_size pg_database_size
  pg_get_constraintdef pg_get_expr pg_get_indexdef pg_get_viewdef pg_indexes_size pg_relation_size pg_size_pretty
  pg_table_size pg_total_relation_size pg_typeof schema sqlite_version typeof unlikely user version`;

/** Built-in functions of the three databases that change nothing, wait for nothing and read no file. */
export const HARMLESS_FUNCTIONS: ReadonlySet<string> = setOf(
  [AGGREGATES, NUMBERS, TEXT, TIMES, COLLECTIONS, OTHERS, JSON_ENDINGS.replace(/\w+/g, "json$& jsonb$&")].join(" "),
);

/** Keywords and types that an opening bracket may follow without being a call. */
export const BEFORE_BRACKETS: ReadonlySet<string> = setOf(`
  against all and any array as bernoulli between binary bit both by case character columns cube decimal distinct else except
  exists explain filter float for from group having ilike in index intersect interval is join lateral like limit match
  materialized not numeric offset on or over overlaps regexp repeatable rlike rollup row select sets some system then
  timestamptz to union using values varchar varying when where xor zone`);

/** SQLite's pragmas that only describe, whatever their argument. */
export const READING_PRAGMAS: ReadonlySet<string> = setOf(
  "database_list foreign_key_list index_info index_list index_xinfo table_info table_list table_xinfo",
);

/** Columns that the harmless functions give, and that are not also functions with an effect. */
export const RESULT_COLUMNS: ReadonlySet<string> = setOf(
  "atom cid dflt_value fullkey id key name notnull ordinality parent path pk type value",
);
