; What C and C++ share. A prototype is no node: calls go to the definition.
(comment) @comment
(function_definition declarator: [
  (function_declarator declarator: [(identifier) (field_identifier)] @name parameters: (_) @parameters)
  (_ (function_declarator declarator: [(identifier) (field_identifier)] @name parameters: (_) @parameters))
  (_ (pointer_declarator (function_declarator declarator: (identifier) @name parameters: (_) @parameters)))
]) @definition.function
(function_definition type: (_) @returns)
(preproc_function_def name: (_) @name) @definition.function
(struct_specifier name: (type_identifier) @name body: (_)) @definition.struct
(union_specifier name: (type_identifier) @name body: (_)) @definition.union
(enum_specifier name: (type_identifier) @name body: (_)) @definition.enum
(type_definition type: (struct_specifier !name body: (_)) declarator: (type_identifier) @name) @definition.struct
(type_definition type: [(enum_specifier !name) (union_specifier !name) (primitive_type) (sized_type_specifier) (type_identifier)]
  declarator: (type_identifier) @name) @definition.type
(type_definition type: (struct_specifier name: (_) @value) declarator: (type_identifier) @bind (#not-eq? @value @bind))
(field_declaration type: (_) @type
  declarator: [(field_identifier) @name (pointer_declarator declarator: (field_identifier) @name)] @definition.field)
(declaration declarator: [(function_declarator) (pointer_declarator (function_declarator))]) @scope
(field_declaration declarator: [(function_declarator) (pointer_declarator (function_declarator))]) @scope

(parameter_declaration type: (_) @type declarator: [(identifier) @bind (_ (identifier) @bind)])
(parameter_declaration declarator: (function_declarator (parenthesized_declarator (_ (identifier) @bind))))
(declaration type: (_) @type declarator: [
  (identifier) @bind
  (pointer_declarator declarator: (identifier) @bind)
  (init_declarator declarator: [(identifier) @bind (_ (identifier) @bind)] value: (_) @value)
])

(preproc_include path: (_) @module @everything)
(call_expression function: (_) @callee arguments: (_) @arguments)
