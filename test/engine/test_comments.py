"""Whatever the extension shows its users has a COMMENT."""

PUBLIC_OBJECTS = """
    SELECT o.type || ' ' || o.identity, description IS NOT NULL
    FROM pg_depend d
    CROSS JOIN pg_identify_object(classid, objid, 0) o
    LEFT JOIN pg_description c ON (classoid, objoid, c.objsubid) = (classid, objid, 0)
    WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'dynamo')
      AND o.schema IS DISTINCT FROM 'dynamo_internal'
      -- A view's row type and an array type come with their owner.
      AND NOT EXISTS (SELECT FROM pg_depend part
                      WHERE (part.classid, part.objid, part.deptype) = (d.classid, d.objid, 'i'))
"""


def test_public_objects_have_comments(db):
    commented = dict(db.sql(PUBLIC_OBJECTS))
    assert {"function public.dynamo_check()", "view public.dynamo_jobs"} < set(commented)
    assert [name for name, has_comment in commented.items() if not has_comment] == []
