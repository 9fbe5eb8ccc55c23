/* A program that reaches cuDLA only through another library. */
void user_count(void);

int
main(void)
{
    user_count();
    return 0;
}
