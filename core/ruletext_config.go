package core

import "encoding/json"

// The YAML methods have the form that the usual YAML libraries call, and need
// none of them.

// MarshalJSON writes a list of strings, one for each rule, or null for nil.
func (rs Rules) MarshalJSON() ([]byte, error) {
	list, err := rs.MarshalYAML()
	if err != nil {
		return nil, err
	}
	return json.Marshal(list)
}

// MarshalYAML writes what [Rules.MarshalJSON] does.
func (rs Rules) MarshalYAML() (any, error) {
	if rs == nil {
		return nil, nil
	}
	_, err := rs.MarshalText()
	return []Rule(rs), err
}

// UnmarshalJSON reads a string in the form of [Rules.UnmarshalText], a list of
// strings with one rule each, or null for nil.
func (rs *Rules) UnmarshalJSON(data []byte) error {
	return rs.UnmarshalYAML(func(into any) error { return json.Unmarshal(data, into) })
}

// UnmarshalYAML reads what [Rules.UnmarshalJSON] does.
func (rs *Rules) UnmarshalYAML(unmarshal func(any) error) error {
	var value any
	if err := unmarshal(&value); err != nil {
		return err
	}
	if text, ok := value.(string); ok {
		return rs.UnmarshalText([]byte(text))
	}
	var list []Rule
	if err := unmarshal(&list); err != nil {
		return err
	}
	if list != nil && len(list) == 0 {
		return errNoRules
	}
	*rs = list
	return nil
}

// UnmarshalYAML reads an item of a YAML list. Without quotes, "- burst: 3/10m"
// is a mapping to YAML, which [Rule.UnmarshalText] would never see.
func (r *Rule) UnmarshalYAML(unmarshal func(any) error) error {
	var text string
	err := unmarshal(&text)
	if err == nil {
		return r.UnmarshalText([]byte(text))
	}
	var named map[string]string
	err = unmarshal(&named)
	if err == nil && len(named) == 1 {
		for name, rest := range named {
			text = name + ": " + rest
		}
		return r.UnmarshalText([]byte(text))
	}
	type fields Rule // has no methods, so that this one is not called again
	return unmarshal((*fields)(r))
}
