(class_specifier name: (type_identifier) @name body: (_)) @definition.class
(class_specifier name: (qualified_identifier scope: (_) @owner name: (type_identifier) @name) body: (_)) @definition.class
(struct_specifier name: (qualified_identifier scope: (_) @owner name: (type_identifier) @name) body: (_)) @definition.struct
(namespace_definition name: (_) @name) @definition.module
(alias_declaration name: (_) @name) @definition.type
(function_definition declarator: [
  (function_declarator declarator: [(destructor_name) (operator_name)] @name parameters: (_) @parameters)
  (_ (function_declarator declarator: (operator_name) @name parameters: (_) @parameters))
]) @definition.function
(function_definition declarator: (function_declarator declarator: [
  (qualified_identifier scope: (_) @owner name: [(identifier) (destructor_name) (operator_name)] @name)
  (qualified_identifier name: (qualified_identifier scope: (_) @owner name: [(identifier) (destructor_name)] @name))
] parameters: (_) @parameters)) @definition.method
(function_definition declarator: (_ (function_declarator
  declarator: (qualified_identifier scope: (_) @owner name: [(identifier) (operator_name)] @name)
  parameters: (_) @parameters))) @definition.method
(function_definition declarator: (function_declarator declarator: (identifier) @_test
  parameters: (parameter_list (_) . (parameter_declaration type: (_) @name)))
  (#match? @_test "^(TYPED_)?TEST(_[FP])?$")) @definition.test
(field_declaration type: (_) @type declarator: (reference_declarator (field_identifier) @name) @definition.field)
(base_class_clause [(type_identifier) (qualified_identifier) (template_type)] @inherits)
[(lambda_expression) (for_range_loop)] @scope
(for_range_loop type: (_) @type declarator: [(identifier) @bind (_ (identifier) @bind)] right: (_) @each)
(optional_parameter_declaration type: (_) @type declarator: [(identifier) @bind (_ (identifier) @bind)])
(new_expression type: (_) @callee arguments: (_)? @arguments)
(declaration type: [(type_identifier) (qualified_identifier)] @callee
  declarator: (init_declarator value: [(argument_list) (initializer_list)] @arguments))
