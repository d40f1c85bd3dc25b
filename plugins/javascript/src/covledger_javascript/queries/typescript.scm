(abstract_class_declaration name: (_) @name) @definition.class
(interface_declaration name: (_) @name) @definition.interface
(type_alias_declaration name: (_) @name) @definition.type
(type_alias_declaration value: (_) @type)
(enum_declaration name: (_) @name) @definition.enum
(internal_module name: (identifier) @name) @definition.module
(interface_body (method_signature name: (_) @name) @definition.method)
(abstract_method_signature name: (_) @name) @definition.method
(interface_body (property_signature name: (_) @name type: (_)? @type) @definition.field)
(type_alias_declaration value: (object_type (property_signature name: (_) @name type: (_)? @type) @definition.field))
(public_field_definition name: (_) @name value: (arrow_function body: (_) @body)) @definition.method
(public_field_definition name: (_) @name type: (_)? @type value: (_)? @value) @definition.field
[(function_signature) (function_type) (method_signature)] @scope
(extends_clause value: (_) @inherits)
(extends_type_clause type: (_) @inherits)
(implements_clause (_) @implements)
(function_declaration return_type: (_) @returns)
(method_definition return_type: (_) @returns)
(method_signature return_type: (_) @returns)
(arrow_function return_type: (_) @returns)
(required_parameter pattern: (identifier) @bind @parameter type: (_)? @type)
(optional_parameter pattern: (identifier) @bind @parameter type: (_)? @type)
(required_parameter [(accessibility_modifier) "readonly"] pattern: (identifier) @member type: (_) @type)
(variable_declarator name: (identifier) @bind type: (_)? @type value: (_)? @value)
(type_parameter name: (_) @bind)
