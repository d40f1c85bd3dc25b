(comment) @comment
(function_declaration name: (_) @name) @definition.function
(method_declaration receiver: (parameter_list (parameter_declaration type: (_) @owner)) name: (_) @name) @definition.method
(method_elem name: (_) @name) @definition.method
(type_spec name: (_) @name type: (struct_type)) @definition.struct
(type_spec name: (_) @name type: (interface_type)) @definition.interface
(type_spec name: (_) @name type: [
  (type_identifier) (qualified_type) (function_type) (slice_type) (map_type) (array_type) (pointer_type) (channel_type)
  (generic_type)
]) @definition.type
(type_alias name: (_) @name) @definition.type
(type_spec type: (struct_type (field_declaration_list
  (field_declaration name: (_) @name @definition.field type: (_) @type))))
(type_spec type: (struct_type (field_declaration_list (field_declaration !name type: (_) @inherits))))
(type_spec type: (interface_type (type_elem . (_) @inherits .)))
[(func_literal) (function_type) (if_statement) (for_statement)] @scope
(function_declaration result: [(parameter_list . (parameter_declaration type: (_) @returns)) (_simple_type) @returns])
(method_declaration result: [(parameter_list . (parameter_declaration type: (_) @returns)) (_simple_type) @returns])
(method_elem result: [(parameter_list . (parameter_declaration type: (_) @returns)) (_simple_type) @returns])

(parameter_declaration name: (_) @bind type: (_) @type)
(variadic_parameter_declaration name: (_) @bind)
(var_spec name: (identifier) @bind type: (_)? @type value: (_)? @value)
(short_var_declaration left: (expression_list . (identifier) @bind) right: (_) @value)
(short_var_declaration left: (expression_list (_) . (identifier) @bind))
(range_clause left: (expression_list (_) . (identifier) @bind) right: (_) @each)

(import_spec !name path: (_) @module @as_last)
(import_spec name: [(package_identifier) @alias (dot) @everything (blank_identifier)] path: (_) @module)
(source_file (function_declaration name: (_) @export (#match? @export "^[A-Z]")))
(source_file (type_declaration (type_spec name: (_) @export (#match? @export "^[A-Z]"))))

(call_expression function: (_) @callee)
(composite_literal type: (_) @type)
(argument_list [(identifier) (selector_expression)] @mention)
(literal_element [(identifier) (selector_expression)] @mention)
(return_statement (expression_list [(identifier) (selector_expression)] @mention))
(assignment_statement right: (expression_list [(identifier) (selector_expression)] @mention))
(var_spec value: (expression_list [(identifier) (selector_expression)] @mention))
