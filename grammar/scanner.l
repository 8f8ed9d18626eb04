/* The scanner. It reports a bad token itself, and gives the grammar its error token. */
%option reentrant bison-bridge bison-locations noyywrap nodefault noinput nounput
%option never-interactive 8bit full ecs warn prefix="adf_" extra-type="Parser *"

%top{
#include "parser.h"

#define YYSTYPE ADF_STYPE
#define YYLTYPE ADF_LTYPE
#define YY_DECL int scan_token(YYSTYPE *yylval_param, YYLTYPE *yylloc_param, void *yyscanner)
}

%{
#define YY_USER_ACTION                                                                             \
    *yylloc = (Span){yyextra->offset, yyextra->offset + (uint32_t)yyleng};                         \
    yyextra->offset = yylloc->end;

#define LITERAL(expr) return yylval->TOKEN_LITERAL = (expr), TOKEN_LITERAL
#define WORD(token, skipped) return yylval->token = scan_identifier(yyextra, *yylloc, skipped), token
#define ASSIGN(kind) return yylval->TOKEN_UPDATE = (kind), TOKEN_UPDATE
#define REFUSE(...) return syntax_error(yyextra, *yylloc, __VA_ARGS__), TOKEN_ADF_error
%}

name      [A-Za-z_][A-Za-z0-9_]*
digits    [0-9]+(_[0-9]+)*
exponent  [eE][-+]?{digits}
float     ({digits}"."{digits}?|"."{digits}){exponent}?|{digits}{exponent}
text      \"([^"\\\r\n]|\\[^\r\n])*
comment   "/*"([^*]|"*"+[^*/])*

%%

[ \t\r\n\f\v]+      ;
"//"[^\r\n]*        |
{comment}"*"+"/"    scan_comment(yyextra, *yylloc);
{comment}"*"*       { yyextra->braces.count = 0; REFUSE("this comment is never closed; end it with '*/'"); }

"break"             return TOKEN_BREAK;
"connect"           return TOKEN_CONNECT;
"const"             return TOKEN_CONST;
"continue"          return TOKEN_CONTINUE;
"device"            return TOKEN_DEVICE;
"else"              return TOKEN_ELSE;
"extern"            return TOKEN_EXTERN;
"external"          return TOKEN_EXTERNAL;
"false"             return TOKEN_FALSE;
"fn"                return TOKEN_FN;
"for"               return TOKEN_FOR;
"graph"             return TOKEN_GRAPH;
"if"                return TOKEN_IF;
"import"            return TOKEN_IMPORT;
"in"                return TOKEN_IN;
"kernel"            return TOKEN_KERNEL;
"let"               return TOKEN_LET;
"node"              return TOKEN_NODE;
"out"               return TOKEN_OUT;
"param"             return TOKEN_PARAM;
"return"            return TOKEN_RETURN;
"shared"            return TOKEN_SHARED;
"state"             return TOKEN_STATE;
"tiling"            return TOKEN_TILING;
"true"              return TOKEN_TRUE;
"unroll"            return TOKEN_UNROLL;
"var"               return TOKEN_VAR;
"while"             return TOKEN_WHILE;
"as"                WORD(TOKEN_AS, 0);
"step"              WORD(TOKEN_STEP, 0);
{name}              WORD(TOKEN_NAME, 0);
"@"{name}           WORD(TOKEN_ATTRIBUTE, 1);

{digits}/".."       LITERAL(scan_integer(yyextra, *yylloc, 10));
{digits}            LITERAL(scan_integer(yyextra, *yylloc, 10));
0[xX](_?[0-9a-fA-F])+  LITERAL(scan_integer(yyextra, *yylloc, 16));
0[bB](_?[01])+      LITERAL(scan_integer(yyextra, *yylloc, 2));
{float}             LITERAL(scan_float(yyextra, *yylloc));
({digits}|{float})[ij]    REFUSE("'%.40s' is not a number; write an imaginary one like complex(0, 1)", yytext);
({digits}|{float}){name}  REFUSE("'%.40s' is not a number; write one like 42, 0x2a, 0b101 or 1.5e3, and give it a type like f32(1.5)", yytext);
{text}\"            return yylval->TOKEN_STRING = scan_string(yyextra, *yylloc), TOKEN_STRING;
{text}\\?           REFUSE("this string is never closed; end it with '\"' on the same line");

"->"                return TOKEN_ARROW;
".."                return TOKEN_DOTS;
"<<"                return TOKEN_SHIFT_LEFT;
">>"                return TOKEN_SHIFT_RIGHT;
"=="                return TOKEN_EQUAL;
"!="                return TOKEN_NOT_EQUAL;
"<="                return TOKEN_LESS_EQUAL;
">="                return TOKEN_GREATER_EQUAL;
"&&"                return TOKEN_AND_THEN;
"||"                return TOKEN_OR_ELSE;
"+="                ASSIGN(OPERATOR_ADD);
"-="                ASSIGN(OPERATOR_SUBTRACT);
"*="                ASSIGN(OPERATOR_MULTIPLY);
"/="                ASSIGN(OPERATOR_DIVIDE);
"%="                ASSIGN(OPERATOR_REMAINDER);
"&="                ASSIGN(OPERATOR_AND);
"|="                ASSIGN(OPERATOR_OR);
"^="                ASSIGN(OPERATOR_XOR);
"<<="               ASSIGN(OPERATOR_SHIFT_LEFT);
">>="               ASSIGN(OPERATOR_SHIFT_RIGHT);
"**"                REFUSE("there is no '**'; write pow(x, y), or x * x");
"++"                REFUSE("there is no '++'; write '+= 1'");
[-+*/%&|^~!<>=(){}\[\],;:.]  return yytext[0];

'[^'\r\n]*'         |
[\x80-\xff]+        |
.                   { scan_stray(yyextra, *yylloc); return TOKEN_ADF_error; }

<<EOF>>             { *yylloc = (Span){yyextra->offset, yyextra->offset}; return TOKEN_END; }
