(comment) @comment
(block) @indented
(class_definition name: (identifier) @name) @definition.class
(class_definition superclasses: (argument_list [(identifier) (attribute) (subscript)] @inherits))
(class_definition body: (block (expression_statement
  (assignment left: (identifier) @name type: (_)? @type right: (_)? @value) @definition.field)))
(function_definition name: (identifier) @name) @definition.function
(function_definition return_type: (_) @returns)
(return_statement [(identifier) (call)] @return)
[(lambda) (list_comprehension) (set_comprehension) (dictionary_comprehension) (generator_expression)] @scope

(parameters (identifier) @bind)
(lambda_parameters (identifier) @bind)
(default_parameter name: (identifier) @bind)
(typed_parameter . (identifier) @bind type: (_) @type)
(typed_default_parameter name: (identifier) @bind type: (_) @type)
(list_splat_pattern (identifier) @bind)
(dictionary_splat_pattern (identifier) @bind)
(assignment left: (identifier) @bind type: (_)? @type right: (_)? @value)
(assignment left: (attribute object: (identifier) @_self attribute: (_) @member) type: (_)? @type right: (_)? @value
  (#eq? @_self "self"))
(named_expression name: (identifier) @bind value: (_) @value)
(pattern_list (identifier) @bind)
(tuple_pattern (identifier) @bind)
(for_statement left: (identifier) @bind right: (_) @each)
(for_in_clause left: (identifier) @bind @early right: (_) @each)
(as_pattern . (_) @entered alias: (as_pattern_target (identifier) @bind))

(import_statement name: (dotted_name) @module @as_first)
(import_statement name: (aliased_import name: (_) @module alias: (_) @alias))
(import_from_statement module_name: (_) @module name: (dotted_name) @imported)
(import_from_statement module_name: (_) @module name: (aliased_import name: (_) @imported alias: (_) @alias))
(import_from_statement module_name: (_) @module (wildcard_import) @everything)
(assignment left: (identifier) @_all right: (_ (string) @export) (#eq? @_all "__all__"))

(call function: (_) @callee)
(decorator [(identifier) (attribute)] @callee)
(attribute object: (identifier)) @read
