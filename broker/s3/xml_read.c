#include "broker/s3/xml_read.h"

#include "src/base/buffer.h"

#include <expat.h>
#include <limits.h>

typedef struct {
    XML_Parser parser;
    arena *memory;
    xml_element top;                      /* the root's parent */
    xml_element *open[XML_DEPTH_MAX + 1]; /* from `top` down */
    xml_element *last[XML_DEPTH_MAX + 1]; /* the latest child of each of those */
    size_t depth;
    size_t count;
    buffer text;
    const char *refusal; /* once set, expat may still deliver the rest of the current tag */
} reader;

static void refuse(reader *self, const char *why)
{
    self->refusal = why;
    XML_StopParser(self->parser, XML_FALSE);
}

static void on_start(void *context, const char *name, const char **attributes)
{
    (void)attributes;
    reader *self = context;
    if (self->depth == XML_DEPTH_MAX || ++self->count > XML_ELEMENTS_MAX) {
        refuse(self, self->depth == XML_DEPTH_MAX ? "nested too deeply" : "too many elements");
        return;
    }
    const char *colon = strrchr(name, ':');
    xml_element *element = arena_new(self->memory, sizeof *element);
    element->name = (const char *)arena_copy(self->memory, bytes_of(colon ? colon + 1 : name)).data;
    element->text = "";
    if (self->last[self->depth])
        self->last[self->depth]->next = element;
    else
        self->open[self->depth]->first = element;
    self->last[self->depth++] = element;
    self->open[self->depth] = element;
    self->last[self->depth] = NULL;
    self->text.size = 0;
}

static void on_text(void *context, const char *text, int size)
{
    reader *self = context;
    buffer_append(&self->text, bytes_at(text, (size_t)size));
}

static void on_end(void *context, const char *name)
{
    (void)name;
    reader *self = context;
    if (self->refusal)
        return;
    xml_element *element = self->open[self->depth--];
    if (!element->first && self->text.size > 0)
        element->text = (const char *)arena_copy(self->memory, buffer_bytes(&self->text)).data;
}

static void on_doctype(void *context, const char *name, const char *system, const char *public,
                       int has_subset)
{
    (void)name, (void)system, (void)public, (void)has_subset;
    refuse(context, "a DOCTYPE is not accepted");
}

static shoal_status parse(reader *self, bytes document, shoal_error *error)
{
    XML_SetUserData(self->parser, self);
    XML_SetElementHandler(self->parser, on_start, on_end);
    XML_SetCharacterDataHandler(self->parser, on_text);
    XML_SetStartDoctypeDeclHandler(self->parser, on_doctype);
    if (XML_Parse(self->parser, (const char *)document.data, (int)document.size, XML_TRUE) ==
        XML_STATUS_OK)
        return SHOAL_OK;
    return error_set(
        error, SHOAL_INVALID, "line %lu of the XML: %s", XML_GetCurrentLineNumber(self->parser),
        self->refusal ? self->refusal : XML_ErrorString(XML_GetErrorCode(self->parser)));
}

shoal_status xml_read(bytes document, const char *root, arena *memory, const xml_element **out,
                      shoal_error *error)
{
    if (document.size > INT_MAX)
        return error_set(error, SHOAL_INVALID, "the XML is too long");
    /* Without expat's namespace processing, which copies a long URI for each use of its prefix. */
    reader self = {.parser = memory_require(XML_ParserCreate(NULL)), .memory = memory};
    self.open[0] = &self.top;
    shoal_status status = parse(&self, document, error);
    XML_ParserFree(self.parser);
    buffer_free(&self.text);
    *out = self.top.first;
    if (status == SHOAL_OK && !xml_is(*out, root))
        return error_set(error, SHOAL_INVALID, "the XML's root must be %s", root);
    return status;
}

bool xml_is(const xml_element *self, const char *name)
{
    return self && strcmp(self->name, name) == 0;
}

const char *xml_child_text(const xml_element *self, const char *name)
{
    for (const xml_element *child = self->first; child; child = child->next)
        if (xml_is(child, name))
            return child->text;
    return NULL;
}

size_t xml_count(const xml_element *self, const char *name)
{
    size_t count = 0;
    for (const xml_element *child = self ? self->first : NULL; child; child = child->next)
        count += xml_is(child, name);
    return count;
}
