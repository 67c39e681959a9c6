# Analysts read the European rows of shop.people, with `ssn` masked and without `salary`.
# Clerks may also add rows, and root may do anything.
package trino

user := input.context.identity.user

operation := input.action.operation

resource := input.action.resource

# Trino has no groups without a provider of them.
groups := {group | some group in input.context.identity.groups} | {"analysts" | user in {"ana", "carl"}} | {"clerks" | user == "carl"}

is_people(table) if [table.catalogName, table.schemaName, table.tableName] == ["iceberg", "shop", "people"]

default allow := false

# A new Trino is probed as `tester`.
allow if user in {"root", "tester"}

allow if operation == "ExecuteQuery"

allow if resource.catalog.name == "system"

allow if resource.systemSessionProperty.name == "query_max_run_time"

allow if {
	"analysts" in groups
	analyst_may
}

allow if {
	"clerks" in groups
	operation == "InsertIntoTable"
	is_people(resource.table)
}

analyst_may if resource.catalog.name == "iceberg"

analyst_may if resource.table.schemaName == "information_schema"

analyst_may if {
	operation in {"FilterSchemas", "ShowTables"}
	resource.schema.schemaName in {"shop", "information_schema"}
}

analyst_may if {
	operation in {"FilterTables", "ShowColumns", "FilterColumns", "SelectFromColumns"}
	is_people(resource.table)
	not "salary" in object.get(resource.table, "columns", [])
}

rowFilters contains {"expression": "region IN (SELECT region FROM iceberg.shop.regions)", "identity": "root"} if {
	"analysts" in groups
	is_people(resource.table)
}

rowFilters contains {"expression": "id > 0"} if {
	"analysts" in groups
	is_people(resource.table)
}

columnMask := {"expression": "'***' || substr(ssn, -2)"} if {
	"analysts" in groups
	is_people(resource.column)
	[resource.column.columnName, resource.column.columnType] == ["ssn", "varchar"]
}

batch contains index if {
	operation != "FilterColumns"
	some index, each in input.action.filterResources
	allow with input.action.resource as each
}

batch contains index if {
	operation == "FilterColumns"
	table := input.action.filterResources[0].table
	some index, column in table.columns
	one := {"table": object.union(table, {"columns": [column]})}
	allow with input.action.resource as one
}

batchColumnMasks contains {"index": index, "viewExpression": mask} if {
	some index, each in input.action.filterResources
	mask := columnMask with input.action.resource as each
}
