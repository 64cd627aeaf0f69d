## Checks a sidecar by the rules in the folder `common`.
@tool
extends RefCounted

const _RULES: JSON = preload("../common/sidecar_rules.json")
const _TYPES := {TYPE_FLOAT: "number", TYPE_STRING: "string", TYPE_BOOL: "boolean", TYPE_ARRAY: "list", TYPE_DICTIONARY: "object"}


## The first one, or "" if there is none. It takes out each key that is null, which stands for the default.
static func fault(value: Variant, options: Array = ["Sidecar"], place := "$") -> String:
	var rules := options.map(func(own): return _RULES.data[own] if own is String else own)
	var chosen := rules.find_custom(func(own: Dictionary): return own.type == _TYPES.get(typeof(value), ""))
	var rule: Dictionary = rules[chosen]
	if chosen < 0 or not _fits(value, rule):
		return "%s must be %s, but is %s" % [place, ", or ".join(rules.map(func(own): return own.says)), JSON.stringify(value).left(40)]
	var found := ""
	for key in value.keys() if value is Dictionary else range(value.size()) if value is Array else []:
		if value is Array:
			found = fault(value[key], rule.items[mini(key, rule.items.size() - 1)], "%s[%d]" % [place, key])
		elif value[key] == null:
			value.erase(key)
		elif "each" in rule or key in rule.fields:
			found = fault(value[key], rule.each if "each" in rule else rule.fields[key], "%s.%s" % [place, key])
		if found:
			return found
	for key in rule.get("required", []):
		if key not in value:
			return "%s.%s is missing" % [place, key]
	return ""


static func _fits(value: Variant, rule: Dictionary) -> bool:
	if value is float:
		var is_within: bool = is_finite(value) and value >= rule.get("least", -INF) and value <= rule.get("most", INF)
		return is_within and ("whole" not in rule or value == floorf(value))
	return ("length" not in rule or value.size() == rule.length) and value in rule.get("values", [value])
