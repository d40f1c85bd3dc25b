; What JavaScript and TypeScript share.
(comment) @comment
(class_declaration name: (_) @name) @definition.class
(variable_declarator name: (identifier) @name value: (class)) @definition.class
(function_declaration name: (_) @name) @definition.function
(generator_function_declaration name: (_) @name) @definition.function
(method_definition "get"? @getter name: (_) @name) @definition.method
(variable_declarator name: (identifier) @name value: [
  (arrow_function body: (_) @body) (function_expression body: (_) @body) (generator_function body: (_) @body)
]) @definition.function
(pair key: (property_identifier) @name value: [
  (arrow_function body: (_) @body) (function_expression body: (_) @body)
]) @definition.method
(assignment_expression
  left: (member_expression object: (member_expression object: (identifier) @owner property: (_) @_of) property: (_) @name)
  right: (function_expression body: (_) @body) (#eq? @_of "prototype")) @definition.method
(assignment_expression left: (member_expression property: (_) @name) right: [
  (arrow_function body: (_) @body) (function_expression body: (_) @body)
]) @definition.function
(program (lexical_declaration (variable_declarator name: (identifier) @name value: (object)) @definition.object))
(export_statement (lexical_declaration (variable_declarator name: (identifier) @name value: (object)) @definition.object))
(call_expression function: [(identifier) @_test (member_expression object: (identifier) @_test)]
  arguments: (arguments . [(string) (template_string)] @name
    [(arrow_function body: (_) @body) (function_expression body: (_) @body)])
  (#any-of? @_test "test" "it")) @definition.test
[(arrow_function) (function_expression) (for_in_statement) (catch_clause)] @scope
(return_statement [(identifier) (new_expression) (call_expression) (this)] @return)

(arrow_function parameter: (identifier) @bind)
(catch_clause parameter: (identifier) @bind)
(shorthand_property_identifier_pattern) @bind
(pair_pattern value: (identifier) @bind)
(array_pattern (identifier) @bind)
(rest_pattern (identifier) @bind)
(variable_declarator name: (array_pattern) @unpacked value: (_) @value)
(for_in_statement left: (identifier) @bind right: (_) @each)
(assignment_expression left: (member_expression object: (this) property: (_) @member) right: (_) @value)

(import_statement source: (_) @module)
(import_statement (import_clause (identifier) @as_default) source: (_) @module)
(import_statement (import_clause (namespace_import (identifier) @alias)) source: (_) @module)
(import_statement (import_clause (named_imports (import_specifier name: (_) @imported alias: (_)? @alias)))
  source: (_) @module)
(export_statement (export_clause (export_specifier name: (_) @imported alias: (_)? @alias)) source: (_) @module)
(export_statement "*" @everything source: (_) @module)
(export_statement (namespace_export (identifier) @alias) source: (_) @module)
(call_expression function: (import) arguments: (arguments . (string) @module))
(call_expression function: (identifier) @_require arguments: (arguments . (string) @module) (#eq? @_require "require"))
(variable_declarator
  name: [
    (identifier) @as_default
    (object_pattern [(shorthand_property_identifier_pattern) @imported (pair_pattern key: (_) @imported value: (identifier) @alias)])
  ]
  value: (call_expression function: (identifier) @_require arguments: (arguments . (string) @module))
  (#eq? @_require "require"))
(export_statement declaration: (_ name: (_) @export))
(export_statement declaration: (_ (variable_declarator name: (identifier) @export)))
(export_specifier name: (identifier) @export)
(export_statement (export_clause (export_specifier name: (identifier) @value alias: (identifier) @bind)) !source)
(export_statement "default" declaration: (_ name: (_) @default))
(export_statement value: (identifier) @default)
(assignment_expression left: (member_expression) @_to right: (identifier) @default (#eq? @_to "module.exports"))

(call_expression function: (_) @callee)
(new_expression constructor: (_) @callee)
(member_expression object: (this)) @read
(arguments [(identifier) (member_expression)] @mention)
(array [(identifier) (member_expression)] @mention)
(ternary_expression [(identifier) (member_expression)] @mention)
(binary_expression operator: ["||" "??" "instanceof"] right: [(identifier) (member_expression)] @mention)
(return_statement [(identifier) (member_expression)] @mention)
(variable_declarator value: [(identifier) (member_expression)] @mention)
(assignment_expression right: [(identifier) (member_expression)] @mention)
(pair value: [(identifier) (member_expression)] @mention)
(shorthand_property_identifier) @mention
