[(line_comment) (block_comment)] @comment
(class_declaration name: (_) @name) @definition.class
(record_declaration name: (_) @name) @definition.class
(interface_declaration name: (_) @name) @definition.interface
(annotation_type_declaration name: (_) @name) @definition.interface
(enum_declaration name: (_) @name) @definition.enum
(method_declaration name: (_) @name) @definition.method
(method_declaration (modifiers [(marker_annotation name: (_) @_test) (annotation name: (_) @_test)]) name: (_) @name
  (#match? @_test "Test$")) @definition.test
(constructor_declaration name: (_) @name) @definition.constructor
(field_declaration type: (_) @type declarator: (variable_declarator name: (_) @name) @definition.field)
(superclass (_) @inherits)
(extends_interfaces (type_list (_) @inherits))
(super_interfaces (type_list (_) @implements))
[(lambda_expression) (enhanced_for_statement) (catch_clause) (object_creation_expression (class_body))] @scope
(method_declaration type: (_) @returns)

(formal_parameter type: (_) @type name: (_) @bind)
(catch_formal_parameter (catch_type . (_) @type) name: (_) @bind)
(local_variable_declaration type: (_) @type declarator: (variable_declarator name: (_) @bind value: (_)? @value))
(enhanced_for_statement type: (_) @type name: (_) @bind value: (_) @each)
(resource type: (_) @type name: (_) @bind value: (_) @value)
(lambda_expression parameters: [(identifier) @bind (inferred_parameters (identifier) @bind)])
(type_parameter (type_identifier) @bind)

(import_declaration (scoped_identifier scope: (_) @module name: (_) @imported) .)
(import_declaration (scoped_identifier) @module (asterisk) @everything)
(program (_ (modifiers "public") name: (_) @export))

(method_invocation object: (_) @receiver name: (_) @callee arguments: (_) @arguments)
(method_invocation !object name: (_) @callee arguments: (_) @arguments)
(object_creation_expression type: (_) @callee arguments: (_) @arguments)
(explicit_constructor_invocation constructor: (super) @callee arguments: (_) @arguments)
(method_reference . (_) @receiver (identifier) @callee .)
